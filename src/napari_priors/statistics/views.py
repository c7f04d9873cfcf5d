"""The statistics as charts. A view takes grey planes by name; its options are declared in its signature."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import numpy as np

from napari_priors.engine.options import Method, Option, checked_options, look_up
from napari_priors.engine.work import Progress, working
from napari_priors.models.wavelet_marginal.generalized_gaussian import GeneralizedGaussian
from napari_priors.statistics import bands, pixels
from napari_priors.statistics.chart import Chart, Heatmap, Series
from napari_priors.statistics.histograms import Histogram, midpoints
from napari_priors.statistics.orientation import orientation_across_position, orientation_across_scale
from napari_priors.statistics.plane import Orientation, Orientations, Scale, as_plane

Planes = Mapping[str, np.ndarray]
Neighbour = Annotated[bands.Neighbour, Option("The other coefficient: an adjacent one, or that of the next scale.")]
Sigma = Annotated[
    float | None, Option("The noise's standard deviation in the image. Empty makes it as strong as the band.", 1e-30)
]
NAMES = {"right": "right neighbour", "below": "lower neighbour", "parent": "parent"}
# How the curves of a first and a second image differ where colour is taken.
STYLES: tuple[Any, ...] = ("line", "dashed", "dotted")


def charts(
    view: str, images: Any, *, mask: Any = None, progress: Progress | None = None, **options: Any
) -> list[Chart]:
    """The charts of one of `VIEWS`, for a grey or RGB(A) plane, or for several in a dict by name.

    Only pixels that are finite, and True in `mask` if there is one, count.
    """
    function = look_up(VIEWS, view, "view").function
    options = checked_options(view, function, options)
    named = images if isinstance(images, Mapping) else {"image": images}
    found = []
    with working(1, progress) as work:
        for chart in function({name: as_plane(image, mask) for name, image in named.items()}, **options):
            found.append(chart)
            work.report(1 - 0.5 ** len(found))
    return found


def _intensity(planes: Planes) -> Iterator[Chart]:
    found = {name: pixels.intensity_histogram(plane) for name, plane in planes.items()}
    series = tuple(Series(name, each.centres, each.density, "steps") for name, each in found.items())
    yield Chart("Intensity histogram", "intensity", "probability density", series)


def _pixel_pairs(planes: Planes) -> Iterator[Chart]:
    narrowest = min(plane.shape[1] for plane in planes.values())
    for distance in (1, *(each for each in (2, 10, 40) if each < narrowest)):
        for name, plane in planes.items():
            pairs = pixels.pixel_pairs(plane, distance)
            heatmap = Heatmap(np.log10(1 + pairs.counts), pairs.x, pairs.y, "log10(1 + count)")
            title = f"{name}\nr = {pairs.correlation:.2f}"
            yield Chart(title, "I(x)", f"I(x + {distance})", heatmap=heatmap)


def _autocorrelation(
    planes: Planes, *, reach: Annotated[int, Option("The greatest distance shown, in pixels.", 1, 256)] = 48
) -> Iterator[Chart]:
    lags, series = np.arange(-reach, reach + 1), []
    for colour, (name, plane) in enumerate(planes.items()):
        values = pixels.autocorrelation(plane, reach=reach)
        yield Chart(name, "Δx (pixels)", "Δy (pixels)", heatmap=Heatmap(values, lags, lags, "correlation", down=True))
        series.append(Series(f"{name}, along x", lags[reach:], values[reach, reach:], "line", colour))
        series.append(Series("along y", lags[reach:], values[reach:, reach], "dashed", colour))
    yield Chart("Autocorrelation", "distance (pixels)", "correlation", tuple(series))


def _spectrum(planes: Planes) -> Iterator[Chart]:
    series = []
    for colour, (name, plane) in enumerate(planes.items()):
        frequency, power, law = pixels.radial_spectrum(plane)
        fit = f"slope {-2 * law.alpha:.2f}\nα = {law.alpha:.2f}, A = {law.amplitude:.3g}"
        series += [
            Series(name, frequency, power, "points", colour),
            Series(fit, frequency, law.at(frequency), "line", colour),
        ]
    yield Chart("Radial spectrum", "frequency (cycles per pixel)", "power", tuple(series), log_x=True, log_y=True)


def _marginals(title: str, x_label: str, coefficients: Planes) -> Chart:
    series, shown = [], []
    for colour, (name, values) in enumerate(coefficients.items()):
        histogram, law, kurtosis = bands.marginal(values)
        series.append(
            Series(f"{name}: kurtosis {kurtosis:.1f}", histogram.centres, histogram.density, "points", colour)
        )
        shown += list(histogram.density[histogram.density > 0])
        if law.scale:
            gaussian = GeneralizedGaussian.with_deviation(law.deviation, 2)
            fitted, normal = (each.masses(histogram.edges) / np.diff(histogram.edges) for each in (law, gaussian))
            series.append(Series(f"fit: exponent {law.exponent:.2f}", histogram.centres, fitted, "line", colour))
            series.append(Series("Gaussian", histogram.centres, normal, "dotted", colour))
    limits = (min(shown) / 2, max(shown) * 2)
    return Chart(title, x_label, "probability density", tuple(series), log_y=True, y_limits=limits)


def _derivatives(planes: Planes) -> Iterator[Chart]:
    for axis, letter in ((1, "x"), (0, "y")):
        differences = {name: bands.derivative(plane, axis) for name, plane in planes.items()}
        yield _marginals(f"Derivative along {letter}", f"I({letter} + 1) – I({letter})", differences)


def _band(
    planes: Planes, *, scale: Scale = 0, orientation: Orientation = 0, orientations: Orientations = 4
) -> Iterator[Chart]:
    coefficients = {name: bands.band(plane, scale, orientation, orientations) for name, plane in planes.items()}
    yield _marginals(f"Band at scale {scale}, {180 * orientation / orientations:.0f}°", "coefficient", coefficients)


def _band_noise(sigma: float | None, unit: np.ndarray, variance: float) -> np.ndarray:
    """The covariance of the noise in a band of this `variance`, where white noise of variance 1 gives `unit`."""
    if not variance:
        raise ValueError("the image is flat at this scale, so there is no prior to estimate with")
    return unit * (variance / unit[0, 0] if sigma is None else sigma**2)


def _estimator(
    planes: Planes,
    *,
    exponent: Annotated[
        float | None, Option("The prior's shape: 2 is Gaussian, and less is sparser. Empty fits it.", 0.2, 10)
    ] = None,
    sigma: Sigma = None,
    observed: Annotated[float, Option("The noisy value in the second chart, in units of the noise.", -20, 20)] = 2.5,
    scale: Scale = 0,
    orientation: Orientation = 0,
    orientations: Orientations = 4,
) -> Iterator[Chart]:
    curves, beliefs = [], []
    for colour, (name, plane) in enumerate(planes.items()):
        law = bands.marginal(bands.band(plane, scale, orientation, orientations)).law
        law = GeneralizedGaussian.with_deviation(law.deviation, exponent or law.exponent)
        if colour == 0:
            unit = bands.noise_covariance("right", scale, orientation, orientations)
            noise = np.sqrt(_band_noise(sigma, unit, law.deviation**2)[0, 0])
            edges = noise * max(8, abs(observed) + 4) * np.linspace(-1, 1, 402)
            x = midpoints(edges)
            likelihood = np.exp(-0.5 * (x / noise - observed) ** 2)
        estimates = bands.estimator_curves(x, law, noise)
        label = f"{name}: least squares"
        curves.append(Series(label, x, estimates["least squares"], "line", colour))
        curves.append(Series(f"MAP, exponent {law.exponent:.2f}", x, estimates["MAP"], "dashed", colour))
        prior = law.masses(edges) if law.scale else 1.0 * (x == x[len(x) // 2])
        beliefs.append(Series(f"{name}: prior", x, prior / prior.max(), "dashed", colour))
        beliefs.append(Series("posterior", x, prior * likelihood / (prior * likelihood).max(), "line", colour))
    title = f"Noise of sigma {noise / np.sqrt(unit[0, 0]):.3g} ({noise:.3g} in the band)"
    yield Chart(title, "noisy coefficient", "estimate", (*curves, Series("unchanged", x, x, "dotted", len(planes))))
    beliefs.append(Series("likelihood", x, likelihood, "dotted", len(planes)))
    yield Chart(f"Having observed {observed * noise:.3g}", "clean coefficient", "relative probability", tuple(beliefs))


def _gsm_estimator(
    planes: Planes,
    *,
    neighbour: Neighbour = "parent",
    sigma: Sigma = None,
    scale: Scale = 0,
    orientation: Orientation = 0,
    orientations: Orientations = 4,
) -> Iterator[Chart]:
    curves = []
    for index, (name, plane) in enumerate(planes.items()):
        mixture = bands.PairMixture.fit(bands.coefficient_pairs(plane, neighbour, scale, orientation, orientations))
        if index == 0:
            unit = bands.noise_covariance(neighbour, scale, orientation, orientations)
            noise = _band_noise(sigma, unit, mixture.covariance[0, 0])
            own, other = np.sqrt(noise.diagonal())[:, None] * np.linspace(-8, 8, 65)
        estimates = mixture.estimate(np.stack(np.meshgrid(own, other), axis=-1), noise)
        heatmap = Heatmap(own - estimates, own, other, "removed")
        yield Chart(f"{name}\nwhat is removed", "noisy coefficient", f"noisy {NAMES[neighbour]}", heatmap=heatmap)
        for colour, row in enumerate((32, 44, 64)):
            label = f"{name}: {neighbour} {other[row]:.3g}"
            curves.append(Series(label, own, estimates[row], STYLES[index % len(STYLES)], colour))
    yield Chart("GSM estimator with one neighbour", "noisy coefficient", "estimate", tuple(curves))


def _bow_tie(
    planes: Planes,
    *,
    neighbour: Neighbour = "parent",
    scale: Scale = 0,
    orientation: Orientation = 0,
    orientations: Orientations = 4,
) -> Iterator[Chart]:
    series = []
    for colour, (name, plane) in enumerate(planes.items()):
        measured = bands.coefficient_pairs(plane, neighbour, scale, orientation, orientations)
        simulated = bands.PairMixture.fit(measured).simulate(500_000)
        for title, pairs, style in ((name, measured, STYLES[0]), ("GSM simulation", simulated, STYLES[1])):
            joint, histogram = bands.bow_tie(pairs), bands.marginal(pairs[0]).histogram
            heatmap = Heatmap(joint.conditional(), joint.x, joint.y, "share of the column's peak")
            yield Chart(title, NAMES[neighbour], "coefficient", heatmap=heatmap)
            series.append(Series(title, histogram.centres, histogram.density, style, colour))
    yield Chart("Marginal histograms", "coefficient", "probability density", tuple(series), log_y=True)


def _turning(title: str, labels: list[str], histograms: Mapping[str, list[Histogram]]) -> Chart:
    series = tuple(
        Series(f"{name}: {label}", each.centres, each.density, STYLES[index % len(STYLES)], colour)
        for index, (name, found) in enumerate(histograms.items())
        for colour, (label, each) in enumerate(zip(labels, found, strict=True))
    )
    return Chart(title, "change of orientation (°)", "probability density", series)


def _across_position(planes: Planes, *, scale: Scale = 0) -> Iterator[Chart]:
    narrowest = min(min(plane.shape) for plane in planes.values())
    distances = [steps * 2**scale for steps in (2, 6, 16) if steps == 2 or 2 * steps * 2**scale <= narrowest]
    way: Any
    for way in ("along", "across"):
        found = {name: orientation_across_position(plane, distances, way, scale) for name, plane in planes.items()}
        yield _turning(f"Moving {way} edges", [f"{distance} pixels" for distance in distances], found)


def _across_scale(planes: Planes, *, scale: Scale = 0) -> Iterator[Chart]:
    octaves = (1, 2, 3)
    found = {name: orientation_across_scale(plane, octaves, scale) for name, plane in planes.items()}
    yield _turning(f"From scale {scale} to coarser ones", [f"scale {scale + each}" for each in octaves], found)


VIEWS = {
    "intensity histogram": Method(_intensity, "How often each brightness occurs."),
    "pixel pairs": Method(_pixel_pairs, "Each pixel against one further right. Near ones are alike."),
    "autocorrelation": Method(_autocorrelation, "How alike two pixels are, by their distance and direction."),
    "radial spectrum": Method(_spectrum, "Contrast against fineness. Photographs have a slope near -2, and noise 0."),
    "derivative histograms": Method(_derivatives, "Steps between adjacent pixels: mostly tiny, and a few large."),
    "band histogram": Method(_band, "Responses of one edge filter. Noise has exponent 2 and kurtosis 3."),
    "estimator": Method(_estimator, "How coring would shrink this band's coefficients if noise were added."),
    "GSM estimator": Method(_gsm_estimator, "The same with one neighbour: a strong one protects a coefficient."),
    "bow tie": Method(_bow_tie, "A coefficient given its neighbour: large ones come together, as in a GSM."),
    "orientation across position": Method(_across_position, "Edges keep their direction over some distance."),
    "orientation across scale": Method(_across_scale, "Edges keep their direction from fine detail to coarse."),
}
