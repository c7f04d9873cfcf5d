from .denoising import denoise as denoise
from .inpainting import extrapolate as extrapolate
from .inpainting import inpaint as inpaint
from .masks import mask as mask
from .saving import save as save
from .synthesis import synthesize as synthesize
