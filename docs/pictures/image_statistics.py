"""The pictures of the pages on statistics, pyramids and the simple denoisers."""

from pathlib import Path

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from PIL import Image
from skimage import data

import napari_priors as priors
from napari_priors import statistics
from napari_priors.plugin.plot import draw

IMAGES = Path(__file__).parent.parent / "images"


def row_of(pictures):
    figure = Figure((2.2 * len(pictures), 2.4), layout="constrained")
    for axes, (title, picture) in zip(figure.subplots(1, len(pictures)), pictures.items(), strict=True):
        axes.imshow(picture, cmap="gray", vmin=0, vmax=255)
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    return figure


def save(figure, name):
    figure.savefig(IMAGES / name, dpi=100)
    Image.open(IMAGES / name).convert("RGB").quantize(128).save(IMAGES / name, optimize=True)


photo = data.camera()
face = photo[60:252, 140:332]

noisy = priors.add_noise(face, sigma=25)
results = {method: priors.denoise(noisy, method, 25.0) for method in ("wiener", "coring", "nl-means")}
save(row_of({"simulated noise": noisy} | results), "simple-denoisers.png")

shuffled = {f"random {part}": statistics.randomize_gradients(face, part) for part in ("orientation", "magnitude")}
rebuilt = statistics.reconstruct_from_orientation(face, bits=2)
figure = row_of({"orientation": 128 + face / 2, **shuffled, "from 2 bits of orientation": rebuilt})
lines = statistics.orientation_lines(face, 2).cumsum(axis=1)[..., ::-1]
figure.axes[0].add_collection(LineCollection(lines, colors="black", linewidths=0.6), autolim=False)
save(figure, "pyramid.png")

figure = Figure((9.6, 2.8), layout="constrained")
for panel, view in zip(figure.subfigures(1, 3), ("radial spectrum", "band histogram", "bow tie"), strict=True):
    draw(panel, statistics.charts(view, {"camera": photo})[:1])
save(figure, "statistics.png")
