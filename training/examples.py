"""Scenes through instruments, each with a description of its noise that is measured from the noise itself."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from napari_priors.networks.architectures import LEVEL_BLUR
from napari_priors.networks.bands import SHARES, WIDTHS, band_powers, cells_of
from napari_priors.networks.moments import CELL
from napari_priors.noise.plane import decorrelated
from training import drawings, specimens
from training.camera import TO_YCC, camera, film
from training.draws import Dice, blur, turn
from training.exposures import Exposure, compressed, mean_by_level, rounded
from training.microscope import WIDE_SPREAD, microscope, scarce_photons
from training.scenes import SIDE, Scenes, as_grey

Scene = Callable[[Scenes, Dice], np.ndarray]
Instrument = Callable[[np.ndarray, Dice], Exposure]
Source = Callable[[Scenes, Dice], Exposure]


class Example(NamedTuple):
    """Images are (channels, SIDE, SIDE), in units of the noise, and grey or red, green and blue."""

    noisy: np.ndarray
    truth: np.ndarray
    sigmas: np.ndarray  # The truth about the noise at each pixel.
    hinted_sigmas: np.ndarray  # What a right noise model would say, given the noisy image alone.
    band_powers: np.ndarray


def white_noise(picture: np.ndarray, dice: Dice) -> Exposure:
    sigma = dice.scale(10, 60) if dice.chance(0.7) else dice.scale(1.5, 110)
    exposure = Exposure(picture + sigma / 255 * dice.white(*picture.shape), picture)
    if dice.chance(0.12):  # Banding.
        exposure = exposure.with_noise(
            exposure.noise + sigma / 255 * dice.scale(0.15, 0.8) * dice.white(len(picture[0]), 1)
        )
    return rounded(exposure.curved(lambda image: image.clip(0, 1)), 1 / 255) if dice.chance(0.1) else exposure


def white_noise_on_grain(picture: np.ndarray, dice: Dice) -> Exposure:
    """The picture has a grain of its own, which only the hint tells from the noise: so a given sigma is obeyed."""
    sigma = dice.scale(1.5, 20) / 255
    grain = blur(dice.white(*picture.shape), *dice.uniform(0, 0.8, 2))
    grain += dice.uniform(0, 1) * (grain[0] - grain)
    if dice.chance(0.5):  # Scanners and video sharpen it, often along one axis.
        grain -= dice.uniform(0.5, 1) * blur(grain, *dice.uniform(0, 1.2, 2).clip([0, 0.5]))
    truth = picture + sigma * dice.scale(0.3, 2.5) * grain / grain.std()
    return Exposure(truth + sigma * dice.white(*picture.shape), truth)


def nearly_clean(picture: np.ndarray, dice: Dice) -> Exposure:
    if dice.chance(0.15):  # Computed, or averaged over many frames.
        return Exposure(picture + dice.scale(0.02, 0.5) / 255 * dice.white(*picture.shape), picture)
    exposure = Exposure(picture + dice.scale(0.1, 2.5) / 255 * dice.white(*picture.shape), picture)
    return compressed(exposure, dice) if dice.chance(0.1) else rounded(exposure, 1 / 255)


def grey_photograph(scenes: Scenes, dice: Dice) -> Exposure:
    return camera(scenes.picture(dice, soft=True), dice).linear(lambda image: np.tensordot(TO_YCC[:1], image, 1))


def one_colour_of_a_camera(scenes: Scenes, dice: Dice) -> Exposure:
    """Many microscopes carry a colour camera, and a fluorophore is then one of its channels."""
    channel = dice.integers(3)
    leaks = np.where(np.arange(3) == channel, 1, dice.scale(0.05, 1)).astype(np.float32)[:, None, None]
    light = (scenes.micrograph(dice) + dice.scale(0.02, 0.5)) / 1.5
    return camera(leaks * light ** dice.uniform(0.45, 1), dice).linear(lambda image: image[channel, None])


def one_colour_in_the_dark(scenes: Scenes, dice: Dice) -> Exposure:
    """Nothing but noise, which clipping at black and the tone curve make as lopsided as a texture."""
    channel = dice.integers(3)
    wall = dice.scale(0.1, 0.8) * _painted_wall(scenes, dice)
    return camera(wall, dice).linear(lambda image: image[channel, None])


def difference_of_planes(scenes: Scenes, dice: Dice) -> Exposure:
    """What a transform along a stack leaves in its higher terms: faint, signed change, in Gaussian noise."""
    light = scenes.micrograph(dice) if dice.chance(0.7) else scenes.grey_picture(dice)
    moved = blur(np.roll(light, dice.integers(-2, 3, 2), (1, 2)), dice.uniform(0, 2))
    change = (light - moved) * np.tanh(dice.field(SIDE, dice.scale(4, 40)) + dice.normal())
    change = change / (change.std() + 1e-6) * dice.scale(0.03, 2)
    return Exposure(change + dice.white(*light.shape), change)


def stained_slide(scenes: Scenes, dice: Dice) -> np.ndarray:
    """Two or three dyes, which absorb light or give it off."""
    dyes = np.concatenate([scenes.micrograph(dice) for _ in range(dice.integers(2, 4))])
    density = np.tensordot(dice.uniform(0.05, 1, (3, len(dyes))).astype(np.float32), dyes, 1)
    return np.exp(-dice.scale(0.7, 3) * density) if dice.chance(0.6) else (density / (density.max() + 1e-6)) ** 0.7


def _recorded(instrument: Instrument, scene: Scene) -> Source:
    return lambda scenes, dice: instrument(scene(scenes, dice), dice)


def _grey_texture(scenes: Scenes, dice: Dice) -> np.ndarray:
    return as_grey(scenes.texture(dice), dice)


def _dyed_texture(scenes: Scenes, dice: Dice) -> np.ndarray:
    """Two or three textures, each in a colour of its own, as in stains, stone and woven cloth."""
    layers = np.concatenate([_grey_texture(scenes, dice) for _ in range(dice.integers(2, 4))])
    dyes = dice.dirichlet(np.ones(len(layers)), 3) * dice.uniform(0.3, 1, (3, 1))
    return np.tensordot(dyes.astype(np.float32), layers, 1)


def _granules(_: Scenes, dice: Dice) -> np.ndarray:
    return specimens.granules(dice, SIDE)[None]


def _graphics(_: Scenes, dice: Dice) -> np.ndarray:
    return as_grey(dice.pick({drawings.page: 2, drawings.cutouts: 1})(dice, SIDE), dice)


def _painted_wall(_: Scenes, dice: Dice) -> np.ndarray:
    """Even, strong colours, on which there is nothing to see but noise."""
    first, second = dice.random((2, 3, 1, 1), np.float32) ** 1.5
    return first + (second - first) * blur((dice.field(SIDE, 40) > 0.7).astype(np.float32), dice.uniform(0.6, 2))


def _camera_scene(scenes: Scenes, dice: Dice) -> np.ndarray:
    return scenes.picture(dice, soft=dice.chance(0.75))


# Each source of examples, with its weight for a denoiser and for the gauge, which must also know when to find nothing.
_GREY = (
    (_recorded(microscope, Scenes.micrograph), 46, 36),
    (_recorded(partial(microscope, spreads=WIDE_SPREAD), Scenes.micrograph), 0, 42),
    (_recorded(scarce_photons, Scenes.micrograph), 2, 8),
    (_recorded(white_noise, Scenes.grey_picture), 38, 13),
    (_recorded(white_noise, Scenes.micrograph), 3, 1),
    (_recorded(white_noise, _grey_texture), 4, 12),
    (_recorded(white_noise_on_grain, Scenes.grey_picture), 9, 0),
    (_recorded(film, Scenes.grey_picture), 3, 10),
    (_recorded(film, _grey_texture), 0.5, 1),
    (_recorded(nearly_clean, Scenes.grey_picture), 0, 8),
    (_recorded(nearly_clean, Scenes.micrograph), 0, 4),
    (_recorded(nearly_clean, _grey_texture), 0, 24),
    (_recorded(partial(microscope, spreads={"none": 1}), _granules), 0, 10),
    (_recorded(nearly_clean, _graphics), 0, 9),
    (grey_photograph, 3, 4),
    (one_colour_of_a_camera, 2, 10),
    (one_colour_in_the_dark, 0, 8),
    (difference_of_planes, 4, 0),
)
_COLOUR = (
    (_recorded(camera, _camera_scene), 66, 56),
    (_recorded(camera, _painted_wall), 4, 6),
    (_recorded(camera, stained_slide), 4, 3),
    (_recorded(camera, Scenes.texture), 2, 3),
    (_recorded(white_noise, Scenes.picture), 26, 10),
    (_recorded(white_noise, Scenes.texture), 2, 3),
    (_recorded(white_noise_on_grain, Scenes.picture), 4, 0),
    (_recorded(film, Scenes.picture), 5, 8),
    (_recorded(microscope, lambda scenes, dice: scenes.picture(dice) ** 2), 3, 3),
    (_recorded(nearly_clean, Scenes.picture), 0, 12),
    (_recorded(nearly_clean, Scenes.texture), 0, 9),
    (_recorded(nearly_clean, _dyed_texture), 0, 6),
    (_recorded(white_noise, _dyed_texture), 0, 2),
    (_recorded(camera, _dyed_texture), 0, 1),
)
GREY, GAUGED_GREY = ({row[0]: row[column] for row in _GREY} for column in (1, 2))
COLOUR, GAUGED_COLOUR = ({row[0]: row[column] for row in _COLOUR} for column in (1, 2))


def example(scenes: Scenes, sources: Mapping[Source, float], dice: Dice) -> Example:
    while True:
        noisy, truth = turn(np.array(dice.pick(sources)(scenes, dice), np.float32), dice.turned())
        unit = float(np.sqrt(np.mean(np.square(noisy - truth))))
        if unit > 1e-5 and np.ptp(noisy) > 0:
            break
    noisy, truth = (np.array([noisy, truth]) - truth.mean()) / np.float32(unit)
    noise = noisy - truth

    own_curves = [sigma_curve(level, plane) for level, plane in zip(truth, noise, strict=True)]
    shared_curve = own_curves[0] if len(noise) == 1 else sigma_curve(truth, noise)
    sigmas = np.stack([curve(level) for curve, level in zip(own_curves, truth, strict=True)])
    # Quiet pixels say little about the spectrum: their noise may be all rounding.
    powers = band_powers(cells_of(decorrelated(noise / np.hypot(sigmas, 0.3))).reshape(len(noise), -1, CELL, CELL))
    powers = powers / np.mean(powers @ SHARES) + 1e-3

    gain = _gain_by_place(dice)
    hinted = shared_curve(blur(noisy, LEVEL_BLUR)) * blur(gain, 3)
    return Example(truth + gain * noise, truth, sigmas * gain, hinted, powers.astype(np.float32))


def sigma_curve(levels: np.ndarray, noise: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    knots, variances = mean_by_level(levels, np.square(noise))
    # Beyond the last knot, which a few bright spots can leave far behind, the overall trend goes on.
    slope = max(variances[-1] - variances[0], 0) / (knots[-1] - knots[0] + 0.5)
    knots = np.append(knots, knots[-1] + 1e6)
    variances = np.append(variances, variances[-1] + 1e6 * slope) + 2e-3
    return lambda values: np.sqrt(np.interp(values, knots, variances).astype(np.float32))


def _gain_by_place(dice: Dice) -> np.ndarray:
    """Flat-field correction changes the noise smoothly, and stitching abruptly."""
    kind = dice.pick({"even": 86, "smooth": 6, "stitched": 8})
    if kind == "smooth":
        return np.exp(dice.uniform(0.1, 0.5) * dice.field(SIDE, dice.scale(15, 60)))
    gain = np.ones((SIDE, SIDE), np.float32)
    if kind == "stitched":
        gain[: dice.integers(16, SIDE - 16), : dice.integers(32, 3 * SIDE)] = dice.scale(0.1, 0.8)
    return turn(gain, dice.turned())


def turned_powers(powers: np.ndarray, symmetry: tuple[bool, int, int]) -> np.ndarray:
    """The band powers of an image that has been turned."""
    return turn(powers.reshape(-1, len(WIDTHS), len(WIDTHS)), (symmetry[0], 1, 1)).reshape(powers.shape)
