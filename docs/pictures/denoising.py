"""Makes the before/after picture and the screenshot of the Denoise dock. Run: xvfb-run -a python denoising.py"""

import time
from pathlib import Path

import napari
from qtpy.QtCore import QCoreApplication

import napari_priors as priors
from napari_priors.cli.demo import side_by_side
from napari_priors.plugin import samples

IMAGES = Path(__file__).parents[1] / "images"


def before_and_after():
    noisy, settings, _ = samples.cells()[0]
    crop = slice(40, 380), slice(60, 500)
    panels = {"Simulated shot noise": noisy[crop], "Denoised, with no settings": priors.denoise(noisy)[crop]}
    side_by_side(panels, settings["contrast_limits"]).convert("L").save(IMAGES / "before-after.png", optimize=True)


def settle(dock):
    for _ in range(30):
        while dock.runner.busy or dock.noise.busy:
            QCoreApplication.processEvents()
            time.sleep(0.02)
        QCoreApplication.processEvents()
        time.sleep(0.02)


def screenshot():
    viewer = napari.Viewer(show_welcome_screen=False)
    viewer.window.resize(1200, 720)
    viewer.open_sample("napari-priors", "cells")
    _, dock = viewer.window.add_plugin_dock_widget("napari-priors", "Denoise")
    dock.denoise()
    dock.noise_section.header.click()
    settle(dock)
    viewer.reset_view()
    settle(dock)
    viewer.screenshot(str(IMAGES / "denoising-dock.png"), canvas_only=False, flash=False)
    viewer.close()


if __name__ == "__main__":
    before_and_after()
    screenshot()
