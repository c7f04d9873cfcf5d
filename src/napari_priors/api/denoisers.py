"""The table of denoisers.

A denoiser is `function(tile, noise, work, **options)`. `tile` is finite float32, (channels, rows, columns), with one
channel or three decorrelated ones, luminance first. `noise` holds a Spectrum per channel, of variance near 1. One that
has the keyword `unit` is told the user's units per unit of the tile. One that has the keyword `plane_distance` may get
a stack, (channels, planes, rows, columns), and is told how many pixels apart its planes are, if that is known.
"""

from dataclasses import dataclass
from functools import partial

from napari_priors.engine.options import Method
from napari_priors.engine.tiles import FADE, WIDE_FADE
from napari_priors.models.gaussian import wiener
from napari_priors.models.gsm import denoise as gsm
from napari_priors.models.patch import nl_bayes, nl_iterated, nl_means
from napari_priors.models.wavelet_marginal import coring


@dataclass(frozen=True)
class Denoiser(Method):
    fade: int = FADE  # Over how many pixels one tile gives way to the next.


DENOISERS = {
    "nl-bayes": Denoiser(nl_bayes.denoise, "Learns from similar patches nearby. The right choice for most images."),
    "nl-iterated": Denoiser(nl_iterated.denoise, "The default, carried further: a little cleaner, five times slower."),
    "gsm": Denoiser(gsm.denoise, "Wavelets judged by their neighbours. Fast, with a natural look."),
    "nl-means": Denoiser(nl_means.denoise, "Averages similar patches nearby. Fast; flattens faint texture."),
    "coring": Denoiser(coring.denoise, "Shrinks each wavelet on its own. Simple; leaves faint ripples.", WIDE_FADE),
    "wiener": Denoiser(
        wiener.denoise, "The best plain blur for the image. Fastest, and linear; softens edges.", WIDE_FADE
    ),
}
# The first picture of a preview.
DRAFT = partial(gsm.denoise, orientations=4)
