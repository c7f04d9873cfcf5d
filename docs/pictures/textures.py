"""Makes the sheet of models and the screenshot of the Synthesize dock. Run: xvfb-run -a python textures.py"""

import time
from pathlib import Path

import napari
from matplotlib.figure import Figure
from PIL import Image
from qtpy.QtCore import QCoreApplication
from skimage import data

import napari_priors as priors
from napari_priors.api.synthesis import MODELS

IMAGES = Path(__file__).parents[1] / "images"


def sheet():
    figure = Figure((9.1, 2.85), layout="constrained")
    for row, exemplar in zip(
        figure.subplots(2, 7), (data.gravel()[:256:2, :256:2], data.brick()[:256:2, :256:2]), strict=True
    ):
        panels = {"exemplar": exemplar} | {name: priors.synthesize(exemplar, name) for name in MODELS}
        for axes, (name, image) in zip(row, panels.items(), strict=True):
            axes.imshow(image, cmap="gray", vmin=exemplar.min(), vmax=exemplar.max())
            axes.set_axis_off()
            axes.set_title(name if axes.get_subplotspec().is_first_row() else "", fontsize=9)
    figure.savefig(IMAGES / "textures-models.png", dpi=100)
    Image.open(IMAGES / "textures-models.png").convert("L").save(IMAGES / "textures-models.png", optimize=True)


def screenshot():
    viewer = napari.Viewer()
    viewer.window.resize(1100, 620)
    viewer.add_image(data.gravel()[:160, :160], name="gravel")
    dock = viewer.window.add_plugin_dock_widget("napari-priors", "Synthesize")[1]
    dock.rows.value, dock.columns.value = 384, 256
    dock.run()
    while dock.runner.busy:
        QCoreApplication.processEvents()
        time.sleep(0.02)
    viewer.layers[-1].translate = 0, 180
    viewer.reset_view()
    picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False))
    picture.convert("RGB").quantize(64).save(IMAGES / "textures-dock.png", optimize=True)
    viewer.close()


if __name__ == "__main__":
    sheet()
    screenshot()
