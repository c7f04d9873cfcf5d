"""An empty layer to mark an image on."""

from __future__ import annotations

from math import prod

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Shapes

from napari_priors.layers.geometry import finest, placement

BRUSH_SIZE = 9
# napari holds a Labels layer in memory, and reads a whole plane of it to draw.
MOST_PIXELS, MOST_IN_A_PLANE = 1 << 31, 1 << 28


def add_mask(viewer: ViewerModel, image: Image, name: str, every_plane: bool) -> Labels | Shapes:
    """Add Labels on the image's grid with the brush in hand; on a huge image, Shapes with the path tool."""
    ndim = 2 if every_plane else image.ndim
    shape = finest(image).shape[image.ndim - ndim : image.ndim]
    if prod(shape) > MOST_PIXELS or prod(shape[-2:]) > MOST_IN_A_PLANE:
        layer = viewer.add_layer(Shapes(ndim=ndim, name=name, edge_width=BRUSH_SIZE, **placement(image, ndim)))
        layer.mode = "add_path"
    else:
        layer = viewer.add_layer(Labels(np.zeros(shape, np.uint8), name=name, **placement(image, ndim)))
        layer.brush_size, layer.mode = BRUSH_SIZE, "paint"
    return layer
