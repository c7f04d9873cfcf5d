"""The noise of a whole image."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from napari_priors.noise.curve import VarianceCurve
from napari_priors.noise.plane import PlaneNoise
from napari_priors.noise.spectrum import Spectrum
from napari_priors.storage.archive import Archive, write_archive


@dataclass(frozen=True, eq=False)
class NoiseModel:
    channels: tuple[tuple[PlaneNoise, ...], ...]
    kind = "noise"

    @classmethod
    def white(cls, sigma: float) -> NoiseModel:
        return cls(((PlaneNoise.white(float(sigma)),),))

    @property
    def sigma(self) -> float | np.ndarray:
        sigmas = [sigma for parts in self.channels for part in parts for sigma in part.sigmas]
        return sigmas[0] if len(sigmas) == 1 else np.array(sigmas)

    def select(self, plane: int, channel: int, colours: int) -> tuple[PlaneNoise, ...]:
        parts = self.channels[channel % len(self.channels)]
        if colours == 3 and len(parts) == 1 and parts[0].count == 1:
            return (PlaneNoise(parts[0].curve, parts[0].spectra * 3, parts[0].sigmas * 3),)
        return parts

    def describe(self) -> str:
        return f"Noise of standard deviation {np.mean(self.sigma):.3g}."

    def to_dict(self) -> dict[str, Any]:
        return {
            "channels": [
                [
                    [
                        [p.curve.levels.tolist(), p.curve.variances.tolist(), p.curve.gain],
                        [s.autocovariance.tolist() for s in p.spectra],
                        list(p.sigmas),
                    ]
                    for p in parts
                ]
                for parts in self.channels
            ]
        }

    @classmethod
    def from_dict(cls, fields: Any) -> NoiseModel:
        return cls(
            tuple(
                tuple(
                    PlaneNoise(
                        VarianceCurve(np.array(c[0]), np.array(c[1]), c[2]),
                        tuple(Spectrum(np.array(s)) for s in spectra),
                        tuple(sigmas),
                    )
                    for c, spectra, sigmas in parts
                )
                for parts in fields["channels"]
            )
        )

    def save(self, path: str | Path) -> None:
        write_archive(path, Archive(self.kind, self.to_dict(), {}))

    @classmethod
    def from_archive(cls, archive: Archive) -> NoiseModel:
        return cls.from_dict(archive.fields)
