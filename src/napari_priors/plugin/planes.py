"""What the docks that look at one plane share."""

from __future__ import annotations

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image

from napari_priors.layers.planes import Plane, bounded, describe, view_centre, whole_plane
from napari_priors.layers.provenance import record_of


def plane_in_view(viewer: ViewerModel, layer: Image, most_pixels: int) -> tuple[Plane, str]:
    """The plane at the sliders; or, with a sentence that says so, as much of it as fits around the view's middle."""
    whole = whole_plane(viewer, layer)
    window = bounded(whole, view_centre(viewer, layer), most_pixels)
    return (whole[:-2], "") if window == whole else (window, describe(layer, window))


class LiveLayer:
    """One layer of the viewer that shows the latest of a series, so that they do not pile up."""

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self.layer: Image | None = None

    def show(self, new: Image) -> None:
        old = self.layer
        if old is not None and old in self._viewer.layers and _lie_alike(old, new):
            old.metadata, old.data, old.visible = new.metadata, new.data, True
        else:
            self.clear()
            self.layer = self._viewer.add_layer(new)

    def clear(self) -> None:
        old, self.layer = self.layer, None
        if old in self._viewer.layers:
            self._viewer.layers.remove(old)


def _lie_alike(old: Image, new: Image) -> bool:
    same_source = record_of(old)["source"] == record_of(new)["source"]
    return same_source and old.data.shape == new.data.shape and np.array_equal(old.extent.world, new.extent.world)
