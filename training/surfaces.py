"""A whole field of gravel, grass or cloth, paved from one swatch of it."""

from __future__ import annotations

import numpy as np
from PIL import Image

from training.draws import Dice, blur, resized


def seen_from_afar(swatch: np.ndarray, dice: Dice, side: int) -> np.ndarray:
    """In colour, on 0..1, and made smaller as a sensor or a program would."""
    detail = swatch - blur(swatch, dice.scale(3, 12))
    # Dividing by the contrast around leaves a material as it was, and makes one of a piece of scenery.
    power = np.square(detail).mean(axis=0)
    detail /= np.sqrt(blur(power, dice.scale(3, 10)) + 0.05 * power.mean() + 1e-12)
    reach = round(side * dice.scale(1, 3.2))
    kernel = dice.pick({Image.Resampling.BOX: 2, Image.Resampling.LANCZOS: 2, Image.Resampling.BILINEAR: 1})
    surface = resized(_paved(detail, dice, reach), side, (0, 0, reach, reach), kernel)
    surface /= surface.std() + 1e-6
    if dice.chance(0.35):  # Printed with hard contrast.
        surface = 1.6 * np.tanh(dice.uniform(0.4, 1) * surface + dice.normal(0, 0.4))
    surface *= np.exp(dice.scale(0.02, 0.3) * dice.field(side, dice.scale(3, 30)))
    surface += dice.scale(0.05, 0.6) * dice.field(side, dice.scale(2, 30))
    tone = dice.uniform(0.4, 0.65) * dice.uniform(0.7, 1, (3, 1, 1)).astype(np.float32)
    return (tone * (1 + dice.scale(0.08, 0.4) * surface)).clip(0, 1)


def _paved(swatch: np.ndarray, dice: Dice, side: int) -> np.ndarray:
    """Squares from anywhere in `swatch`, all the same way up, so that its light still comes from one side."""
    tile = swatch.shape[1] // 2 - 1
    count = -(-side // tile)
    tops, lefts = dice.integers(swatch.shape[1] - tile, size=(2, count, 1, count, 1))
    within = np.arange(tile)
    return swatch[:, tops + within[:, None, None], lefts + within].reshape(len(swatch), count * tile, count * tile)
