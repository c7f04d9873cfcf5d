"""Scenes free of noise, from a folder of images and from drawings."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from training import drawings, specimens, surfaces
from training.draws import Dice, blur, resized, turn, unit_range

SIDE = 128
# Drawing is slow, so each kind of drawing is made only so many times, a little larger than a scene.
DRAWN_SIDE = 192
DRAWINGS = {
    "specimen": 2400,
    "sparse_spots": 200,
    "dead_leaves": 300,
    "page": 100,
    "weave": 400,
    "rough_surface": 400,
    "fibres": 300,
    "pebbles": 60,
    "distant": 1500,
}


class Scenes:
    """Each scene is float32 (channels, SIDE, SIDE), on about 0..1. `folder` holds `photos` and `micrographs`."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._photos = [_read(path, "RGB") for path in sorted((folder / "photos").iterdir())]
        self._micrographs = [_binned(_read(path, "F")) for path in sorted((folder / "micrographs").iterdir())]
        areas = np.array([photo[0].size for photo in self._photos]) ** 0.7
        self._photo_shares = areas / areas.sum()
        self._seed = seed
        self._drawing = cache(self._draw)

    def picture(self, dice: Dice, soft: bool = False) -> np.ndarray:
        """In colour, as a screen shows it. A `soft` one has less detail than pixels, as it comes from a camera."""
        kind = dice.pick({"photo": 80, "dead_leaves": 9, "page": 3, "cutouts": 1.5, "plain": 1.5})
        if kind == "photo":
            picture = self._photo(dice, SIDE, dice.scale(0.4, 1.2) if soft else None)
        elif kind == "cutouts":
            picture = drawings.cutouts(dice, SIDE)
        elif kind == "plain":
            picture = (dice.random((3, 1, 1)) * specimens.glow(dice, SIDE)).astype(np.float32)
        else:
            picture = self._drawn(dice, kind)
        if dice.chance(0.18):
            picture = self._with_pattern(dice, picture)
        if soft:
            picture = _through_a_lens(picture, dice)
        if dice.chance(0.3):
            picture = picture[dice.permutation(3)]
        return picture.clip(0, 1)

    def grey_picture(self, dice: Dice) -> np.ndarray:
        return as_grey(self.picture(dice), dice)

    def texture(self, dice: Dice) -> np.ndarray:
        """Fine detail from wall to wall, which is the hardest thing to tell from noise."""
        return self.distant_texture(dice) if dice.chance(0.5) else self._near_texture(dice)

    def distant_texture(self, dice: Dice) -> np.ndarray:
        """From so far off that its parts are two or three pixels wide, and its histograms nearly Gaussian."""
        return self._drawn(dice, "distant")

    def _near_texture(self, dice: Dice) -> np.ndarray:
        kind = dice.pick(
            {"photo": 9, "real": 2, "dead_leaves": 2, "rough_surface": 3, "weave": 1.5, "fibres": 3, "pebbles": 3}
        )
        if kind == "photo":
            picture = max((self._photo(dice, SIDE, dice.scale(0.8, 4)) for _ in range(4)), key=_least_detail)
        elif kind == "real":
            picture = unit_range(
                max((self._real_micrograph(dice, dice.scale(0.6, 2)) for _ in range(4)), key=_least_detail)
            )
        else:
            picture = unit_range(self._drawn(dice, kind))
        if len(picture) == 1:
            picture = picture * dice.uniform(0.5, 1, (3, 1, 1)).astype(np.float32)
        if dice.chance(0.4):  # Printed with hard contrast.
            picture = (
                0.5
                + np.tanh(
                    dice.uniform(0.3, 1.2) * (picture - picture.mean()) / (picture.std() + 1e-3) + dice.normal(0, 0.4)
                )
                / 2
            )
        return picture

    def micrograph(self, dice: Dice) -> np.ndarray:
        """One plane of light, with zero for darkness."""
        kind = dice.pick({"specimen": 50, "real": 28, "sparse_spots": 9, "glow": 4, "picture": 9})
        if kind == "real":
            light = unit_range(self._real_micrograph(dice, dice.scale(0.35, 1.2)))
        elif kind == "glow":
            light = specimens.glow(dice, SIDE)[None]
        elif kind == "picture":
            light = unit_range(blur(self.grey_picture(dice), dice.uniform(0, 1.5))) ** dice.uniform(1, 3)
        else:
            light = self._drawn(dice, kind)
        return light ** dice.scale(0.8, 1.3)

    def _photo(self, dice: Dice, side: int, reduction: float | None = None) -> np.ndarray:
        photo = self._photos[dice.choice(len(self._photos), p=self._photo_shares)]
        reduction = reduction or (1 if dice.chance(0.4) else dice.scale(0.75, 2.2))
        return _detailed_crop(dice, photo, side, reduction).clip(0, 255) / 255

    def _real_micrograph(self, dice: Dice, reduction: float) -> np.ndarray:
        return _detailed_crop(dice, self._micrographs[dice.integers(len(self._micrographs))], SIDE, reduction)

    def _swatch(self, dice: Dice) -> np.ndarray:
        """A small piece of one material."""
        kind = dice.pick({"photo": 10, "dead_leaves": 2, "rough_surface": 2, "fibres": 3, "pebbles": 2})
        if kind == "photo":
            crops = (self._photo(dice, 64, dice.scale(1, 2.5)) for _ in range(16))
            return max(crops, key=lambda crop: _calm_detail(crop[1]))
        return unit_range(self._drawn(dice, kind))

    def _with_pattern(self, dice: Dice, picture: np.ndarray) -> np.ndarray:
        pattern = self._drawn(dice, dice.pick({"weave": 3, "rough_surface": 2, "distant": 3})).mean(axis=0)
        pattern = (pattern - pattern.mean()) / (pattern.std() + 1e-6)
        where = dice.field(SIDE, dice.scale(12, 40)) > (dice.normal(0, 0.6) if dice.chance(0.7) else -9)
        cloth = blur(picture, dice.scale(0.5, 12)) * (1 + dice.scale(0.03, 0.45) * pattern)
        return picture + blur(where.astype(np.float32), 0.6) * (cloth - picture)

    def _drawn(self, dice: Dice, kind: str) -> np.ndarray:
        drawing = self._drawing(kind, int(dice.integers(DRAWINGS[kind])))
        top, left = dice.integers(DRAWN_SIDE - SIDE, size=2)
        return turn(drawing[:, top : top + SIDE, left : left + SIDE], dice.turned()).astype(np.float32)

    def _draw(self, kind: str, number: int) -> np.ndarray:
        dice = Dice(self._seed, list(DRAWINGS).index(kind), number)
        if kind == "dead_leaves":
            return drawings.dead_leaves(dice, DRAWN_SIDE, self._photo(dice, SIDE, 3))
        if kind == "distant":
            return surfaces.seen_from_afar(self._swatch(dice), dice, DRAWN_SIDE)
        draw: Callable[[Dice, int], np.ndarray] = getattr(drawings, kind, None) or getattr(specimens, kind)
        return draw(dice, DRAWN_SIDE).reshape(-1, DRAWN_SIDE, DRAWN_SIDE)


def as_grey(picture: np.ndarray, dice: Dice) -> np.ndarray:
    grey = np.tensordot(dice.dirichlet([3, 6, 2]).astype(np.float32), picture, 1)[None]
    return 1 - grey if dice.chance(0.15) else grey


def _through_a_lens(picture: np.ndarray, dice: Dice) -> np.ndarray:
    """Never quite sharp, and often out of focus in part or throughout."""
    sharp = blur(picture, dice.uniform(0.4, 1))
    if dice.chance(0.6):
        return sharp
    defocus = 1 / (1 + np.exp(2 * dice.field(SIDE, 40) - dice.uniform(0, 4)))
    return sharp + defocus * (blur(picture, dice.scale(1, 4)) - sharp)


def _read(path: Path, mode: str) -> np.ndarray:
    with Image.open(path) as image:
        return np.atleast_3d(image.convert(mode)).transpose(2, 0, 1)


def _binned(image: np.ndarray) -> np.ndarray:
    """Real micrographs hold some noise, which binning halves."""
    return np.asarray(Image.fromarray(image[0]).reduce(2))[None]


def _least_detail(image: np.ndarray) -> float:
    """The detail in the calmer parts, against the contrast of the whole."""
    return _calm_detail(image[0, ::2]) / float(np.sqrt(image[0].std() + 1e-6))


def _calm_detail(plane: np.ndarray) -> float:
    """The mean step between pixels in one of the calmer of 8 x 8 parts."""
    steps = np.abs(np.diff(plane, append=plane[:, -1:]))
    return float(np.sort(steps.reshape(8, len(plane) // 8, 8, -1).mean(axis=(1, 3)), axis=None)[12])


def _detailed_crop(dice: Dice, image: np.ndarray, side: int, reduction: float) -> np.ndarray:
    """The busier of two squares, made smaller by `reduction`: blank sky has little to teach."""
    reach = min(round(side * reduction), *image.shape[1:])
    corners = dice.integers(0, np.array(image.shape[1:]) - reach + 1, (2, 2))
    crops = [image[:, top : top + reach, left : left + reach] for top, left in corners]
    crop = max(crops, key=lambda crop: np.abs(np.diff(crop[0, ::4, ::2].astype(np.float32))).mean())
    if reach != side:
        crop = resized(crop, side, (0, 0, reach, reach), Image.Resampling.LANCZOS)
    return turn(crop, dice.turned()).astype(np.float32)
