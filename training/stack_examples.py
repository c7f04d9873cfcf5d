"""Movies and volumes through instruments, as the movie network sees their middle planes, and how it is scored."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import fft

from napari_priors.models.learned.neighbours import FARTHEST, Chance, Mean, Neighbour, merged, ring_means
from napari_priors.models.learned.views import ACROSS, View, view
from napari_priors.networks.architectures import LEVEL_BLUR, Beside, Layers, denoiser
from napari_priors.networks.bands import SHARES, band_powers, cells_of
from napari_priors.networks.moments import CELL
from training import stacks
from training.draws import Dice, blur, turn
from training.examples import sigma_curve, turned_powers, white_noise
from training.hints import as_estimated
from training.microscope import microscope
from training.scenes import SIDE, Scenes
from training.scores import log_error

# Many planes leave far less error than one does.
NEGLIGIBLE_ERROR = 0.003
LAGS = 6  # The noise's autocovariance is measured this far.


class StackExample(NamedTuple):
    view: View
    truth: np.ndarray
    sigmas: np.ndarray  # Of a single plane.
    band_powers: np.ndarray


class Light(NamedTuple):
    """Planes at `distances` from the one to be denoised, followed by any at ACROSS along a second axis."""

    planes: np.ndarray
    distances: np.ndarray


def _distances(dice: Dice, fewest: float, most: float) -> np.ndarray:
    length = round(dice.scale(fewest, most))
    distances = np.arange(length) - dice.integers(length)
    return distances[np.abs(distances) <= FARTHEST]


def movie(scenes: Scenes, dice: Dice) -> Light:
    times = _distances(dice, 2, 12) if dice.chance(0.25) else _distances(dice, 8, 70)
    scene = scenes.micrograph(dice) if dice.chance(0.8) else scenes.grey_picture(dice)
    scene = stacks.mottled(scene, dice) if dice.chance(0.3) else scene
    return Light(stacks.movie(scene[0], scenes, dice, times), times)


def volume(scenes: Scenes, dice: Dice) -> Light:
    depths = _distances(dice, 4, 22)
    return Light(stacks.volume(scenes, dice, depths), depths)


def movie_of_volumes(scenes: Scenes, dice: Dice) -> Light:
    times = _distances(dice, 2, 24)
    planes = stacks.volume(scenes, dice, np.array([0, *ACROSS]))
    margin = (SIDE - stacks.SIDE) // 2
    frames = stacks.movie(np.pad(planes[0], margin, "reflect"), scenes, dice, times)
    # What the movie does to the middle plane, it does to those beside it.
    now = frames[times == 0][0]
    return Light(np.concatenate([frames, (now + planes[1:] - planes[0]).clip(min=0)]), times)


Source = Callable[[Scenes, Dice], Light]
SOURCES: dict[Source, float] = {movie: 55, volume: 10, movie_of_volumes: 35}


def stack_example(scenes: Scenes, sources: Mapping[Source, float], dice: Dice) -> StackExample:
    while True:
        light, distances = dice.pick(sources)(scenes, dice)
        middle = int(np.abs(distances).argmin())
        noisy, truth = np.array(dice.pick({microscope: 4, white_noise: 1})(light, dice), np.float32)
        unit = float(np.sqrt(np.mean(np.square(noisy - truth)[middle])))
        if unit > 1e-5 and np.ptp(noisy[middle]) > 0:
            break
    noisy, truth = (np.array([noisy, truth]) - truth.mean()) / np.float32(unit)
    noise = noisy - truth
    near = slice(max(middle - 2, 0), middle + 3)
    curve = sigma_curve(truth[near], noise[near])
    even = noise[near] / np.hypot(curve(truth[near]), 0.3)
    even /= even.std()
    powers = band_powers(cells_of(even).reshape(1, -1, CELL, CELL))
    lagged = fft.fftshift(fft.irfft2(np.square(np.abs(fft.rfft2(even))).mean(axis=0))) / even[0].size
    lags = slice(stacks.SIDE // 2 - LAGS, stacks.SIDE // 2 + LAGS + 1)
    misjudged = dice.lognormal(0, 0.07)

    def sigmas_at(level: np.ndarray) -> np.ndarray:
        return np.float32(misjudged) * curve(blur(level, LEVEL_BLUR))

    plane = noisy[middle, None]
    rings = ring_means({int(far): Neighbour(each[None]) for far, each in zip(distances, noisy, strict=False) if far})
    mean = merged(plane, rings, Chance(lambda level: np.square(sigmas_at(level)) + 0.02, [lagged[lags, lags]]))
    across: list[Mean | None] = [None] * len(ACROSS)
    last = dice.pick({(-9, 9): 14, (0, 9): 2, (-9, 0): 2, (-1, 9): 1, (-9, 1): 1, (-1, 1): 1})
    for number, index in enumerate(range(len(distances), len(noisy))):
        if last[0] <= ACROSS[number] <= last[1]:
            across[number] = Mean((truth[index] + noise[index] / np.sqrt(mean.counts))[None], mean.counts)
    sigmas = sigmas_at(mean.values)
    powers = (powers / np.mean(powers @ SHARES) + 1e-3).astype(np.float32)
    return StackExample(view(plane, mean, rings, across, sigmas), truth[middle, None].copy(), sigmas, powers)


def stack_loss(layers: Layers, batch: Sequence[StackExample], dice: Dice) -> torch.Tensor:
    images, powers, present = [], [], []
    for seen, truth, sigmas, true_powers in batch:
        symmetry = dice.turned()
        hinted_sigmas, hinted_powers = as_estimated(sigmas, turned_powers(true_powers, symmetry), dice)
        hints = seen.sigmas * np.sqrt(hinted_sigmas / sigmas)
        images.append(turn(np.concatenate([seen.merged, truth, sigmas, hints, seen.differences[0]]), symmetry))
        powers.append(hinted_powers)
        present.append(seen.present)
    parts = np.split(np.array(images, np.float32).transpose(0, 2, 3, 1), [1, 2, 3, 4], axis=3)
    noisy, truth, sigmas, hints, differences = map(np.ascontiguousarray, parts)
    correction = denoiser(layers, noisy, hints, np.array(powers, np.float32), Beside(differences, np.array(present)))
    return log_error(correction + torch.from_numpy(noisy - truth), sigmas, sigmas, NEGLIGIBLE_ERROR)
