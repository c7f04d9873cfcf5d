"""A noise model as charts: what was measured, and what was fitted to it."""

from __future__ import annotations

import numpy as np

from napari_priors.networks.bands import CENTRES, WIDTHS
from napari_priors.noise.plane import PlaneNoise
from napari_priors.statistics.chart import Chart, Series


def noise_charts(noise: PlaneNoise) -> list[Chart]:
    """None if there is no noise. A model that was typed in or opened has its curves, but no measured points."""
    return [_variance_chart(noise), _spectrum_chart(noise)] if noise.components else []


def _variance_chart(noise: PlaneNoise) -> Chart:
    curve, evidence = noise.curve, noise.evidence
    reach = evidence.levels if evidence else curve.levels[-1] + np.array([0, 100 * (curve.gain or noise.unit)])
    levels = np.union1d(curve.levels, reach)
    series = [Series("fitted", levels, curve(levels), colour=0)]
    if evidence:
        series.append(Series("measured", evidence.levels, evidence.variances, "points", 1))
    # Detail can lift a point far above the noise.
    top = min(1.1 * max(each.y.max() for each in series), 2 * series[0].y.max())
    return Chart("Noise against brightness", "intensity", "variance", tuple(series), y_limits=(0, top))


def _spectrum_chart(noise: PlaneNoise) -> Chart:
    """Grey noise along each axis, which shows streaks; a photograph's luminance and colour, over both axes."""

    def profiles(powers: np.ndarray) -> dict[str, np.ndarray]:
        powers = powers.reshape(-1, len(WIDTHS), len(WIDTHS))
        across, down = (powers.take(range(2), axis).mean(axis) for axis in (1, 2))
        if noise.count == 1:
            return {"along rows": across[0], "along columns": down[0]}
        both = (across + down) / 2
        return {"luminance": both[0], "colour": both[1:].mean(axis=0)}

    fitted = profiles(noise.band_powers)
    series = [Series(name, CENTRES, power, colour=index) for index, (name, power) in enumerate(fitted.items())]
    if noise.evidence:
        for index, (name, power) in enumerate(profiles(noise.evidence.band_powers).items()):
            series.append(Series(f"{name}, measured", CENTRES, power, "points", index))
    limits = min(0.1, *(each.y.min() / 1.5 for each in series)), max(10, *(each.y.max() * 1.5 for each in series))
    return Chart("Noise spectrum", "cycles per pixel", "power (white = 1)", tuple(series), log_y=True, y_limits=limits)
