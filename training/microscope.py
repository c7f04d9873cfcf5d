"""Detectors that count light or electrons, and what acquisition software does to their images."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy import fft, signal

from training.camera import one_demosaicked_colour
from training.draws import Dice, blur
from training.exposures import Exposure, compressed, enlarged, rounded, sharpened

# How often noise is spread over pixels in each way.
ANY_SPREAD = {"none": 54, "lag": 14, "rows": 10, "blur": 16, "halo": 10, "mosaic": 4, "cut": 6}
WIDE_SPREAD = {"rows": 4, "blur": 10, "mosaic": 5, "cut": 7}


def microscope(light: np.ndarray, dice: Dice, spreads: Mapping[str, float] = ANY_SPREAD) -> Exposure:
    """An exposure of `light`, which is on 0..1."""
    peak = dice.scale(5, 1000) if dice.chance(0.75) else dice.scale(0.08, 20_000)
    background = dice.scale(0.003, 0.3) if dice.chance(0.7) else dice.scale(0.3, 4)
    photons = peak * (light + background)
    if dice.chance(0.1):
        photons = photons + _hot_pixels(dice, photons)
    detector = dice.pick({_camera_chip: 5, _amplifier: 4, _photon_counter: 1.5, _coherent: 0.8})
    exposure = _spread(detector(photons, dice), dice, dice.pick(spreads))
    if dice.chance(0.18):
        exposure = enlarged(exposure, dice, 2.8)
    if dice.chance(0.04):
        exposure = sharpened(exposure, dice)
    exposure = _stored(exposure, dice)
    return exposure.linear(np.negative) if dice.chance(0.05) else exposure


def scarce_photons(light: np.ndarray, dice: Dice) -> Exposure:
    """So dim that single photons stand out from the dark like spots, which they are not."""
    photons = dice.scale(0.05, 3) * (light + dice.scale(0.01, 0.5))
    exposure = dice.pick({_amplifier: 4, _photon_counter: 1})(photons, dice)
    return _stored(_spread(exposure, dice, dice.pick({"none": 4, "lag": 1})), dice)


def _photon_counter(photons: np.ndarray, dice: Dice) -> Exposure:
    return Exposure(dice.poisson(photons).astype(np.float32), photons)


def _camera_chip(photons: np.ndarray, dice: Dice) -> Exposure:
    """A CCD or an sCMOS, whose pixels and columns each have an amplifier of their own."""
    read = dice.scale(0.3, 8)
    noise = _photon_counter(photons, dice).noise
    unevenness = np.exp(dice.uniform(0, 0.5) * dice.white(*photons.shape)) if dice.chance(0.5) else 1
    noise += read * unevenness * dice.white(*photons.shape)
    if dice.chance(0.3):
        noise += dice.scale(0.003, 0.03) * photons * dice.white(*photons.shape)
    if dice.chance(0.25):
        noise += read * dice.scale(0.05, 0.8) * dice.white(len(photons), 1, photons.shape[2])
    return Exposure(photons + noise, photons)


def _amplifier(photons: np.ndarray, dice: Dice) -> Exposure:
    """A photomultiplier or an EMCCD, in which each photon gives a pulse of random height."""
    evenness = dice.scale(1, 8)
    pulses = dice.standard_gamma(evenness * dice.poisson(photons), dtype=np.float32) / evenness
    pulses += dice.scale(0.01, 0.6) * dice.white(*photons.shape)
    if dice.chance(0.2):
        pulses += dice.scale(0.01, 0.12) * np.sqrt(photons) * dice.white(*photons.shape[:2], 1)
    return Exposure(pulses, photons)


def _coherent(photons: np.ndarray, dice: Dice) -> Exposure:
    """Speckle, as in optical coherence tomography, ultrasound and radar; often shown as its root or logarithm."""
    looks = dice.scale(1, 12)
    exposure = Exposure(photons * dice.standard_gamma(looks, photons.shape, np.float32) / looks, photons)
    floor = dice.scale(0.002, 0.2) * float(photons.mean())
    power = dice.uniform(0.05, 0.6)
    return exposure.curved(lambda image: (image + floor) ** power) if dice.chance(0.8) else exposure


def _hot_pixels(dice: Dice, photons: np.ndarray) -> np.ndarray:
    """They are there in every exposure, so they belong to the truth."""
    hot = dice.random(photons.shape, np.float32) < dice.scale(1e-4, 4e-3)
    return hot * np.sqrt(photons + 4) * dice.scale(10, 10_000) * dice.random(photons.shape, np.float32)


def _spread(exposure: Exposure, dice: Dice, kind: str) -> Exposure:
    """Noise shared with neighbouring pixels, by a slow amplifier, a scintillator, demosaicking or a filter."""
    noise = exposure.noise
    if kind == "lag":
        lag = dice.uniform(-0.15, 0.6) if dice.chance(0.6) else dice.uniform(0, 0.15)
        noise = signal.lfilter([1 - lag], [1, -lag], noise).astype(np.float32)
    elif kind == "mosaic":
        noise = np.stack([one_demosaicked_colour(plane, dice) for plane in noise])
    elif kind == "cut":
        noise = _cut_off(noise, dice)
    elif kind == "rows":
        noise = blur(noise, 0, dice.scale(0.35, 2.2))
    elif kind == "blur":
        width = dice.scale(0.4, 1.1) if dice.chance(0.8) else dice.uniform(1.1, 1.8)
        smooth = blur(noise, width, width * dice.scale(0.85, 1.2))
        # Broad grain over a clear floor of white noise is far more often a specimen's own, blurred by the optics.
        most_floor = 0.5 if width < 0.8 else 0.06
        noise = smooth + dice.scale(0.01, most_floor) * smooth.std() * dice.white(*noise.shape) * dice.chance(0.5)
    if kind == "halo" or (kind in ("blur", "lag", "cut") and dice.chance(0.55)):
        width = dice.scale(0.8, 4)
        noise = noise + dice.scale(0.15, 1.3) * width * blur(noise, width)
    if kind in ("lag", "rows", "halo") and dice.chance(0.3):  # The converter's own noise comes last, and is white.
        noise = noise + dice.scale(0.03, 0.4) * noise.std() * dice.white(*noise.shape)
    return exposure.with_noise(noise)


def _cut_off(noise: np.ndarray, dice: Dice) -> np.ndarray:
    """After a designed low-pass filter, whose pass band is flat and is anything from a diamond to a square.

    Such filters often follow a mosaic, which leaves each of 2 x 2 places with a noise of its own.
    """
    down, across = np.abs(fft.fftfreq(noise.shape[1]))[:, None], fft.rfftfreq(noise.shape[2])
    norm = dice.scale(1, 5)
    frequencies = (down**norm + (across * dice.scale(0.85, 1.18)) ** norm) ** (1 / norm)
    response = 1 / (1 + (frequencies / dice.uniform(0.22, 0.5)) ** dice.scale(3, 12))
    response += dice.uniform(-0.2, 0.2) * (1 - response)
    if dice.chance(0.5):
        places = dice.uniform(dice.uniform(0, 0.8), 1, (2, 2)).astype(np.float32)
        places = places * places[::-1, ::-1] if dice.chance(0.6) else places
        noise = noise * np.tile(places / places.mean(), np.array(noise.shape[1:]) // 2)
    return fft.irfft2(fft.rfft2(noise) * response.astype(np.float32))


def _stored(exposure: Exposure, dice: Dice) -> Exposure:
    """Clipped, gamma-encoded, rounded or compressed on the way to a file."""
    if dice.chance(0.25):
        darkest = float(np.quantile(exposure.noisy[:, ::3, ::3], dice.uniform(0, 0.5)))
        brightest = float(np.quantile(exposure.noisy[:, ::3, ::3], 1 - dice.scale(1e-4, 0.1)))
        if brightest > darkest:
            exposure = exposure.curved(lambda image: image.clip(darkest, brightest))
    lowest, span = float(exposure.noisy.min()), float(np.ptp(exposure.noisy)) + 1e-6
    exposure = exposure.linear(lambda image: (image - lowest) / span)
    if dice.chance(0.06):
        gamma = dice.uniform(0.4, 0.8)
        exposure = exposure.curved(lambda image: (image.clip(0) + 0.01) ** gamma / 1.01)
    if dice.chance(0.04) and len(exposure.noisy) == 1:
        return compressed(exposure, dice)
    if dice.chance(0.3):
        # Noise dithers a step that is no larger than itself, so the mean stays.
        quietest = float(
            np.square(exposure.noise).reshape(-1, 16, exposure.noisy.shape[2] // 16, 16).mean((1, 3)).min()
        )
        return rounded(exposure, dice.uniform(0.2, 1.5) * quietest**0.5 + 1e-5)
    return exposure
