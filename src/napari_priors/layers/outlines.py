"""napari's shapes as runs of pixels. Its own rasteriser ignores line widths and clamps shapes to the border."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from napari_priors.api.holes.marks import Runs, pixels_of

JOINT_CORNERS = 24
HAIR = 1e-3  # Settles which side of an outline a pixel exactly on it lies.


def shape_runs(kind: str, vertices: np.ndarray, width: float, linear: np.ndarray, height: int) -> Iterator[Runs]:
    """The pixels of rows 0 to `height` whose centres lie under a shape's face or edge.

    `vertices` are in pixels. `width` is in the shape's own coordinates, which `linear` turns into pixels.
    """
    if kind == "ellipse":
        centre, half_axes = vertices.mean(axis=0), np.diff(vertices[:3], axis=0) / 2
        vertices = centre + _circle(4 * int(np.clip(4 * np.abs(half_axes).max() ** 0.5, 8, 1000))) @ half_axes
    if kind in ("line", "path"):
        polygons = [*_stroke(vertices, width, linear), *_stroke(vertices, 1, np.eye(2))]
    else:
        polygons = [vertices[None], *_stroke(np.concatenate([vertices, vertices[:2]]), width * (1 - HAIR), linear)]
    return (_inside(each, height) for each in polygons)


def _circle(corners: int) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def _stroke(vertices: np.ndarray, width: float, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A rectangle for each segment and a disc for each joint."""
    steps = np.diff(vertices, axis=0) @ np.linalg.inv(linear).T
    along = steps / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1e-30)
    across, beyond = (along[:, ::-1] * [width / 2, -width / 2]) @ linear.T, HAIR * along @ linear.T
    starts, ends = vertices[:-1] - beyond, vertices[1:] + beyond
    rectangles = np.stack([starts - across, starts + across, ends + across, ends - across], axis=1)
    return rectangles, vertices[1:-1, None] + width / 2 * _circle(JOINT_CORNERS) @ linear.T


def _inside(polygons: np.ndarray, height: int) -> Runs:
    """The runs inside each of (polygons, corners, 2), from where its sides cross each row."""
    polygons = np.round(polygons, 6)
    starts, ends = polygons.reshape(-1, 2), np.roll(polygons, -1, axis=1).reshape(-1, 2)
    top, bottom = np.ceil(np.sort([starts[:, 0], ends[:, 0]], axis=0)).clip(0, height).astype(np.int64)
    sides, rows = pixels_of((np.stack([np.arange(len(top)), top]), bottom - top), 1)
    starts, steps = starts[sides], (ends - starts)[sides]
    columns = np.ceil(starts[:, 1] + (rows - starts[:, 0]) * steps[:, 1] / steps[:, 0]).clip(0, 2**40).astype(np.int64)
    order = np.lexsort((columns, rows, sides // polygons.shape[1]))
    entries, exits = order[::2], order[1::2]
    return np.stack([rows[entries], columns[entries]]), columns[exits] - columns[entries]
