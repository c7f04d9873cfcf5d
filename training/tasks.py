"""What each network is shown, and how its answer is scored."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from napari_priors.networks.architectures import LEAST_LOG_ERROR, Layers, denoiser, noise_gauge
from napari_priors.networks.bands import SHARES
from napari_priors.networks.inputs import WINDOW, in_unit_steps
from napari_priors.networks.moments import CELL
from napari_priors.networks.weights import read_weights
from napari_priors.noise.plane import decorrelated
from training import damage, examples, stack_examples
from training.draws import Dice, turn
from training.examples import Example, turned_powers
from training.hints import as_estimated
from training.scenes import SIDE, Scenes
from training.scores import log_error

CROP = 96
# Error below this share of the noise's variance is hardly seen, and an empty scene must not outweigh all others.
NEGLIGIBLE_ERROR = 0.01


class Task(NamedTuple):
    loss: Callable[[Layers, Sequence[Any], Dice], torch.Tensor]
    sources: Sequence[Mapping[Any, float]]  # Taken in turn.
    steps: int
    batch: int
    uses: int  # How often an example is shown, in a new crop and orientation: simulating one takes time.
    rate: float
    start: Callable[[Path], dict[str, np.ndarray]] | None = None  # Its first weights, given the run's folder.
    example: Callable[[Scenes, Any, Dice], Any] = examples.example  # Made from one of its sources.


def denoising_loss(layers: Layers, batch: Sequence[Example], dice: Dice) -> torch.Tensor:
    noisy, errors, sigmas, powers = [], [], [], []
    for example in batch:
        example = _turned(example, dice)
        crop = _crop(CROP, dice)
        hinted_sigmas, hinted_powers = as_estimated(example.hinted_sigmas[crop], example.band_powers, dice)
        noisy.append(decorrelated(example.noisy[crop]))
        errors.append(decorrelated(example.noisy[crop] - example.truth[crop]))
        sigmas.append(hinted_sigmas)
        powers.append(hinted_powers)
    noisy, errors, sigmas = map(_channels_last, (noisy, errors, sigmas))
    left_over = denoiser(layers, noisy, sigmas, np.array(powers, np.float32)) + torch.from_numpy(errors)
    return log_error(left_over, errors, sigmas, NEGLIGIBLE_ERROR)


def gauging_loss(layers: Layers, batch: Sequence[Example], dice: Dice) -> torch.Tensor:
    """The likelihood of the true log sigma under a Laplace distribution, plus the error of the log spectrum."""
    # Telling texture from noise is one decision a crop, so most steps take many small crops.
    side = SIDE if dice.chance(0.3) else SIDE // 2
    batch = batch[: len(batch) // 3] if side == SIDE else batch
    images = np.zeros((len(batch), side, side, 3), np.float32)
    variances = np.empty((len(batch), side // CELL, side // CELL, 3), np.float32)
    powers = np.ones((len(batch), 3, len(SHARES)), np.float32)
    counted = np.zeros((len(batch), 3, 1), np.float32)
    for number, example in enumerate(batch):
        example = _turned(example, dice)
        crop = _crop(side, dice)
        channels = len(example.noisy)
        images[number, :, :, :channels] = decorrelated(example.noisy[crop]).transpose(1, 2, 0)
        cells = np.square(example.sigmas[crop]).reshape(channels, side // CELL, CELL, side // CELL, CELL)
        variances[number] = cells.mean(axis=2).mean(axis=3).transpose(1, 2, 0)
        powers[number, :channels] = example.band_powers
        counted[number, :channels] = 1 / channels
    images, units = in_unit_steps(images - images.mean(axis=(1, 2), keepdims=True))
    reading = noise_gauge(layers, images)
    log_sigmas = torch.from_numpy(np.log(np.sqrt(variances) / units).clip(-8, 4))
    misses = (reading.log_sigmas - log_sigmas).abs().mean(3, keepdim=True)
    # It matters less how faint a noise is, if it is both truly and seemingly far below the image's steps.
    stakes = (2 * torch.maximum(reading.log_sigmas.detach(), log_sigmas).mean(3, keepdim=True).exp()).clip(0.3, 1)
    errors = reading.log_errors.exp() + LEAST_LOG_ERROR
    # Left alone, the likelihood would neglect the hard cells, where the errors that matter are made.
    likelihood = (misses / errors + errors.log()) * (errors.detach() / 0.1) ** 0.5
    spectra = (reading.log_band_powers - torch.from_numpy(np.log(powers))).abs() * torch.from_numpy(counted)
    return (stakes * likelihood).mean() + 6 * (stakes.mean((1, 2)) * spectra.sum(1)).mean()


def _crop(side: int, dice: Dice) -> tuple[slice, ...]:
    top, left = dice.integers(SIDE - side + 1, size=2)
    return np.s_[:, top : top + side, left : left + side]


def _turned(example: Example, dice: Dice) -> Example:
    symmetry = dice.turned()
    powers = turned_powers(example.band_powers, symmetry)
    return Example(*(turn(image, symmetry) for image in example[:-1]), powers)


def _channels_last(images: Sequence[np.ndarray]) -> np.ndarray:
    return np.ascontiguousarray(np.array(images, np.float32).transpose(0, 2, 3, 1))


def _grey_as_colour(run: Path) -> dict[str, np.ndarray]:
    """The grey denoiser, as a colour one that so far sees and corrects luminance alone."""
    weights = read_weights("grey", run)
    dice = Dice(0)
    for name, each in weights.items():
        if name.startswith("stem"):
            for_colours = 0.3 * each.std() * dice.white(2 * WINDOW**2, each.shape[1])
            weights[name] = np.vstack([each[:-1], for_colours, *[each[-1:] / 3] * 3])
    weights["spectrum"] = np.insert(weights["spectrum"], [-1] * 2 * len(SHARES), 0, axis=0)
    weights["head"] = np.kron(weights["head"], np.float32([1, 0, 0]))
    return weights


TASKS = {
    "gauge": Task(gauging_loss, [examples.GAUGED_GREY] * 3 + [examples.GAUGED_COLOUR] * 2, 55_000, 30, 6, 0.0035),
    "grey": Task(denoising_loss, [examples.GREY], 32_000, 10, 3, 0.008),
    "colour": Task(denoising_loss, [examples.COLOUR], 35_000, 10, 5, 0.005, _grey_as_colour),
    "movie": Task(
        stack_examples.stack_loss,
        [stack_examples.SOURCES],
        steps=9_000,
        batch=10,
        uses=6,
        rate=0.005,
        start=lambda run: read_weights("grey", run),
        example=stack_examples.stack_example,
    ),
    "defects": Task(damage.finding_loss, [{damage.scan: 1}], 16_000, 12, 16, 0.008),
}
