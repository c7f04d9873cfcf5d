"""An image's own colour space: its principal components, each of variance 1."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

NEGLIGIBLE = 1e-6  # Of the first component's deviation.


@dataclass(frozen=True, eq=False)
class ColourSpace:
    """Channels are `mean + colour_axes.T @ (deviation * components)`. Grey stored as RGB has one component."""

    mean: np.ndarray  # (channels,)
    colour_axes: np.ndarray  # (components, channels), orthonormal, strongest first.
    deviation: np.ndarray  # (components,)

    @classmethod
    def of(cls, values: np.ndarray) -> ColourSpace:
        """The space of float64 `values`, whose first axis is the channels."""
        pixels = values.reshape(len(values), -1)
        # Measured from the first pixel, the mean of a constant channel is exact.
        mean = pixels[:, 0] + (pixels - pixels[:, :1]).mean(axis=1)
        centred = pixels - mean[:, None]
        axes, variances, _ = np.linalg.svd(centred @ centred.T / centred.shape[1], hermitian=True)
        deviation = np.sqrt(variances[variances > NEGLIGIBLE**2 * variances[0]])
        axes = axes.T[: max(len(deviation), 1)]
        axes = axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)
        return cls(mean, axes, deviation if deviation.size else np.ones(1))

    def components(self, values: np.ndarray) -> np.ndarray:
        centred = np.moveaxis(values, 0, -1) - self.mean
        return np.tensordot(self.colour_axes / self.deviation[:, None], centred, (1, -1)).astype(np.float32)

    def values(self, components: np.ndarray) -> np.ndarray:
        return np.tensordot(self.colour_axes.T * self.deviation, components, 1) + self.mean[:, None, None]

    def weights(self, mix: np.ndarray | None) -> np.ndarray:
        """How much of each component is in a weighted sum of the channels, by default in their mean."""
        mix = np.full(len(self.mean), 1 / len(self.mean)) if mix is None else np.asarray(mix, float)
        if mix.shape != self.mean.shape:
            raise ValueError(f"mix needs one weight for each of {len(self.mean)} channels; got shape {mix.shape}")
        return self.deviation * (self.colour_axes @ mix)
