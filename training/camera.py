"""A colour camera from its Bayer sensor to its file, and film."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from training.draws import Dice, blur
from training.exposures import Exposure, compressed, enlarged, mean_by_level, rounded, sharpened

TO_YCC = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32)
FROM_YCC = np.linalg.inv(TO_YCC)
GAMMA = 2.2
# The tone curve's foot, which keeps its slope finite in the dark.
TOE = 0.004


def camera(picture: np.ndarray, dice: Dice) -> Exposure:
    """A photograph of `picture`: developed plainly from a raw file, or smoothed and sharpened as cameras do."""
    in_camera = dice.chance(0.62)
    brightness = dice.scale(0.02, 1) if dice.chance(0.5) else dice.uniform(0.7, 1.2)
    light = brightness * ((picture * (1 - TOE ** (1 / GAMMA)) + TOE ** (1 / GAMMA)) ** GAMMA - TOE).clip(0)
    if dice.chance(0.4):
        light = light + brightness * dice.scale(0.002, 0.1) * dice.uniform(0.3, 1, (3, 1, 1)).astype(np.float32)
    exposure = _sensor(light, dice, dice.scale(1.2e-4, 6e-3) if in_camera else dice.scale(1e-4, 3e-2))
    exposure = exposure.curved(_tone_curve(dice))
    if in_camera:
        exposure = _smoothed(exposure, dice)
        if dice.chance(0.6):
            exposure = sharpened(exposure, dice).linear(lambda image: image.clip(0, 1))
    if dice.chance(0.08):
        exposure = enlarged(exposure, dice, 2)
    return compressed(exposure, dice) if dice.chance(0.7 if in_camera else 0.1) else rounded(exposure, 1 / 255)


def film(picture: np.ndarray, dice: Dice) -> Exposure:
    """Grain or any other Gaussian noise, of any size, shared between the colours to any degree."""
    shape = picture.shape
    own, shared = (blur(dice.white(count, *shape[1:]), dice.uniform(0, 1.3)) for count in (shape[0], 1))
    if len(own) == 3 and dice.chance(0.4):  # A strong colour matrix leaves more noise in colour than in brightness.
        own = own - dice.uniform(0, 0.8) * own.mean(axis=0)
        own, shared = own - dice.uniform(0, 0.7) * blur(own, dice.scale(0.6, 1.5)), 0 * shared
    noise = own / own.std() * dice.uniform(0.05, 1) + shared / (shared.std() or 1) * dice.uniform(0, 1)
    noise *= dice.scale(1.5, 35) / 255 / noise.std() * dice.uniform(0.75, 1.3, (shape[0], 1, 1)).astype(np.float32)
    if dice.chance(0.5):
        noise *= np.sqrt(0.2 + 4 * picture * (1 - picture))
    return Exposure(picture + noise, picture)


def _sensor(light: np.ndarray, dice: Dice, gain: float) -> Exposure:
    """Shot and read noise on a mosaic, carried through demosaicking, white balance and the colour matrix."""
    crosstalk = (
        1.5
        * dice.random() ** 1.4
        * np.array([[0, 0.7, 0.1], [0.2, 0, 0.45], [0.05, 0.6, 0]])
        * dice.uniform(0.6, 1.4, (3, 3))
    )
    balance = np.float32([dice.uniform(1.2, 2.4), 1, dice.uniform(1.3, 2.6)])
    matrix = ((np.diag(1 + crosstalk.sum(axis=1)) - crosstalk) * balance).astype(np.float32)
    raw = np.tensordot(np.linalg.inv(matrix), light, 1).clip(0)

    sites = _bayer_sites(light.shape[1:], dice)
    mosaic = (raw * sites).sum(axis=0)
    read = gain * dice.scale(0.5, 5)
    unevenness = np.exp(dice.uniform(0, 0.5) * dice.white(*mosaic.shape)) if dice.chance(0.35) else 1
    noise = np.sqrt(gain * mosaic + (read * unevenness) ** 2) * dice.white(*mosaic.shape)
    if dice.chance(0.15):
        noise += read * dice.scale(0.03, 0.25) * dice.white(len(mosaic), 1)
    if dice.chance(0.45):  # Many developers clip the raw values at black, which lifts the shadows' mean.
        noise = np.maximum(noise, -mosaic)
        lift = np.interp(raw, *mean_by_level(mosaic, noise)).astype(np.float32)
        noise -= (lift * sites).sum(axis=0)
        light = light + np.tensordot(matrix, lift, 1)
    if dice.chance(0.7):  # Balancing first lets the amplified noise of red and blue into green.
        gains = np.tensordot(balance, sites, 1)
        noise, mosaic, matrix = gains * noise, gains * mosaic, matrix / balance
    noise = np.tensordot(matrix, _demosaicked(noise, mosaic + noise, sites, dice, simple=dice.chance(0.15)), 1)
    return Exposure(light + noise, light)


def one_demosaicked_colour(noise: np.ndarray, dice: Dice) -> np.ndarray:
    """A plane of white `noise` after a microscope's colour camera, which interpolates and does nothing else."""
    sites = _bayer_sites(noise.shape, dice)
    channel = dice.integers(3)
    noise = np.where(sites[channel], 1, dice.scale(0.3, 1.3)).astype(np.float32) * noise
    return _demosaicked(noise, noise, sites, dice, simple=dice.chance(0.6))[channel]


def _bayer_sites(shape: tuple[int, ...], dice: Dice) -> np.ndarray:
    rows, columns = np.indices(shape) + dice.integers(2, size=(2, 1, 1))
    return rows % 2 + columns % 2 == np.arange(3)[:, None, None]


def _demosaicked(noise: np.ndarray, mosaic: np.ndarray, sites: np.ndarray, dice: Dice, simple: bool) -> np.ndarray:
    """Anything from bilinear interpolation to Hamilton and Adams's, which follows edges and borrows between colours.

    If `simple`, green borrows nothing from the others.
    """
    borrowing = 1.0 if dice.chance(0.7) else dice.uniform(0, 1)
    taps = np.array([0, 0.5, 0, 0.5, 0]) + (not simple) * borrowing * np.array([-0.25, 0, 0.5, 0, -0.25])
    down, across = (ndimage.correlate1d(noise, taps, axis, mode="mirror") for axis in (0, 1))
    share_down: float | np.ndarray = 0.5
    if dice.chance(0.25 if simple else 0.6):
        bends = (np.abs(ndimage.correlate1d(mosaic, [-1, -1, 2, 1, -1], axis, mode="mirror")) for axis in (0, 1))
        share_down = (blur(np.subtract(*bends), dice.uniform(0, 1.5)) < 0).astype(np.float32)
    green = np.where(sites[1], noise, across + share_down * (down - across))
    others = (noise - borrowing * green) * sites[::2]
    for axis in (1, 2):
        others = ndimage.correlate1d(others, [0.5, 1, 0.5], axis, mode="mirror")
    red, blue = others + borrowing * green
    if dice.chance(0.4):  # A refining pass, as Menon's, smooths the colour differences along the chosen direction.
        differences = np.stack([red, blue]) - green
        down, across = (ndimage.uniform_filter1d(differences, 3, axis, mode="mirror") for axis in (1, 2))
        differences = across + share_down * (down - across)
        green = noise - (differences * sites[::2]).sum(axis=0)
        red, blue = green + differences
    return np.stack([red, green, blue])


def _tone_curve(dice: Dice) -> Callable[[np.ndarray], np.ndarray]:
    contrast = dice.uniform(0, 0.8) * dice.chance(0.6)
    foot = TOE ** (1 / GAMMA)

    def curve(light: np.ndarray) -> np.ndarray:
        tone = (((light.clip(0, 1) + TOE) ** (1 / GAMMA) - foot) / (1 - foot)).clip(0, 1)
        return tone + contrast * (tone * tone * (3 - 2 * tone) - tone)

    return curve


def _smoothed(exposure: Exposure, dice: Dice) -> Exposure:
    """A camera's own noise reduction: much in colour, less in luminance, and least near edges."""
    noise = np.tensordot(TO_YCC, exposure.noise, 1)
    truth = np.tensordot(TO_YCC, exposure.truth, 1)
    smooth = blur(noise[1:], dice.scale(0.6, 4))
    noise[1:] = dice.uniform(0.5, 1) * smooth + dice.scale(0.02, 0.5) * (noise[1:] - smooth)
    truth[1:] = blur(truth[1:], dice.uniform(0.5, 1.3))

    noise[0], smoothed_truth = _luminance_smoothed(noise[0], truth[0], dice)
    if dice.chance(0.8):  # The cleverest filters spare faint detail. Most take it with the noise.
        truth[0] = smoothed_truth
    truth = np.tensordot(FROM_YCC, truth, 1).clip(0, 1)
    return Exposure((truth + np.tensordot(FROM_YCC, noise, 1)).clip(0, 1), truth)


def _luminance_smoothed(noise: np.ndarray, truth: np.ndarray, dice: Dice) -> np.ndarray:
    """Both after a filter that weakens what is fine, or only what is fine and faint."""
    both = np.stack([noise, truth])
    smooth = blur(both, dice.scale(0.5, 2))
    fine = both - smooth
    kept: float | np.ndarray = dice.scale(0.1, 1)
    if dice.chance(0.7):
        # The filter sees the noisy image, so it spares the strongest noise as well as the edges.
        noise_detail, detail = both - blur(both, 1.5)
        noise_detail *= dice.uniform(0, 1)
        powers = np.stack([np.square(detail + noise_detail), np.square(detail) + noise_detail.var()])
        contrast = blur(powers, dice.uniform(0.4, 1.5))
        kept = kept + (1 - kept) * contrast / (contrast + dice.scale(1, 12) * fine[0].var() + 1e-12)
    return blur(smooth + kept * fine, dice.uniform(0.3, 0.7) * dice.chance(0.5))
