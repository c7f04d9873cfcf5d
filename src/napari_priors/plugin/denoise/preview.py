"""The live preview: one temporary layer that shows the final result for what is in view."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from cachetools import LRUCache
from magicgui.widgets import CheckBox
from napari.layers import Image
from qtpy.QtCore import QTimer

from napari_priors.api.denoising import Denoising
from napari_priors.engine.tiles import Region, extent
from napari_priors.engine.work import working
from napari_priors.layers.geometry import central_part, region_in_view
from napari_priors.plugin.common.controls import Form, Note
from napari_priors.plugin.common.dock import COMPILING, Dock
from napari_priors.plugin.common.layer_choice import LayerChoice
from napari_priors.plugin.common.runner import Run, is_compiling
from napari_priors.plugin.denoise.preview_layer import PreviewLayer

SETTLE_MILLISECONDS = 60
CACHE_BYTES = 512 << 20
LARGEST_SIDE = 1024
# A stack's tiles hold many planes, and each is computed whole.
LARGEST_SIDE_IN_STACK = 512
STACK_TILE_VALUES = 2_000_000


class Preview(Form):
    """A check box, and a note on what is shown. `make_plan` gives None while the noise is not known."""

    def __init__(self, dock: Dock, image: LayerChoice, make_plan: Callable[[], Denoising | None]) -> None:
        self.switch = CheckBox(
            text="Live preview",
            tooltip="Denoise only what is on screen, as you pan, zoom and change settings. A rough draft comes first, "
            "and then exactly what Denoise will give. Hide the preview layer to compare.",
        )
        self.note = Note()
        super().__init__(self.switch, self.note)
        self._viewer, self._image, self._make_plan = dock.viewer, image, make_plan
        self.picture = PreviewLayer(dock.viewer)
        self._plan: Denoising | None = None
        self._region: Region | None = None
        self._tiles: LRUCache = LRUCache(0)
        self._coverage = self._stage = ""
        self._runner = dock.new_runner()
        self._runner.failed.connect(self._give_up)
        self._runner.progressed.connect(self._show_waiting)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._update)

        self.switch.changed.connect(self._switched)
        dock.removed.connect(self.stop)
        dock.listen(dock.viewer.layers.events.removed, self._stop_if_deleted)
        dock.watch(image, ("colormap", "contrast_limits", "gamma", "interpolation2d"), self.picture.follow_source)
        dock.watch(image, ("affine", "rotate", "shear", "translate"), self.invalidate)
        camera, dims = dock.viewer.scene.camera.events, dock.viewer.dims.events
        for emitter in (
            camera.center,
            camera.zoom,
            dims.point,
            dims.order,
            dims.ndisplay,
            dock.viewer.canvas.events.size,
        ):
            dock.listen(emitter, self._schedule)

    @property
    def busy(self) -> bool:
        return self._timer.isActive() or self._runner.busy

    def stop(self) -> None:
        self.switch.value = False

    def invalidate(self) -> None:
        """The settings have changed: nothing computed so far holds."""
        self._runner.cancel()
        self._plan, self._region, self._tiles = None, None, LRUCache(CACHE_BYTES, lambda tile: tile.nbytes)
        self.picture.label("out of date")
        self._schedule()

    def _switched(self, on: bool) -> None:
        self.invalidate()
        if not on:
            self._give_up("")

    def _stop_if_deleted(self) -> None:
        if self.picture.is_orphaned():
            self._runner.cancel()
            # Not now: napari may be in the middle of removing several layers.
            self._timer.start(0)

    def _schedule(self) -> None:
        if self.switch.value:
            self._timer.start(SETTLE_MILLISECONDS if self._runner.busy else 0)

    def _update(self) -> None:
        if self.picture.is_orphaned():
            self.stop()
        if not self.switch.value:
            return
        try:
            source = self._image.required()
            self._plan = self._plan or self._make_plan()
            if self._plan is None:
                self._give_up("Waiting for the noise to be known.")
            else:
                self._request(source, self._plan, region_in_view(self._viewer, source, self._plan.axes))
        except (ValueError, TypeError) as error:
            self._give_up(error)

    def _request(self, source: Image, plan: Denoising, visible: Region) -> None:
        region = central_part(
            visible, LARGEST_SIDE if plan.grid.tile_size < STACK_TILE_VALUES else LARGEST_SIDE_IN_STACK
        )
        size = " × ".join(str(n) for letter, n in zip(plan.axes, extent(region), strict=True) if letter in "YX")
        self._coverage = "" if region == visible else f" It covers only the middle {size} pixels of the view."
        if region != self._region:
            self._region, self._stage = region, "Updating…"
            self._runner.start(
                partial(_compute, plan, region, self._tiles),
                partial(self._show, source, region, False),
                layers=[source],
                show=partial(self._show, source, region, True),
            )
        self.note.setText(self._stage + self._coverage)

    def _show(self, source: Image, region: Region, draft: bool, values: np.ndarray) -> None:
        if self._plan is not None:
            self.picture.show(source, region, values, self._plan.record() | {"draft": draft})
            self.picture.label("draft" if draft else "")
            self._stage = "A draft; the result is on its way…" if draft else "This is the final result."
            self.note.setText(self._stage + self._coverage)

    def _show_waiting(self) -> None:
        self.note.setText(COMPILING if is_compiling() else self._stage + self._coverage)

    def _give_up(self, reason: object) -> None:
        self._runner.cancel()
        self._region = None
        self.picture.remove()
        self.note.setText(str(reason))


def _compute(plan: Denoising, region: Region, tiles: LRUCache, run: Run) -> np.ndarray:
    with working(progress=run.progress) as work:
        if not all(index in tiles for index in plan.grid.tiles_for(region)):
            run.show(plan.draft(region, work))
        return plan.read(region, work, tiles)
