"""Makes the picture of a fitted noise model. Run: python noise.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage
from skimage import data

import napari_priors as priors
from napari_priors.plugin.plot import draw
from napari_priors.statistics.noise_charts import noise_charts

counts = 100 + 4 * np.random.default_rng(0).poisson(data.camera() / 4)
scanned = ndimage.gaussian_filter1d(counts.astype(float), 0.7, axis=1)
(noise,) = priors.estimate_noise(scanned).labelled().values()
figure = Figure((4, 5.4), dpi=100, layout="constrained")
draw(figure, noise_charts(noise))
figure.savefig(Path(__file__).parents[1] / "images" / "noise-model.png")
