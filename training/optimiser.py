"""Muon for the inner layers, which steps equally far along every singular direction of the momentum; Adam for heads."""

from __future__ import annotations

from typing import Any

import torch

MOMENTUM = 0.93
WEIGHT_DECAY = 0.02
ADAM_SHARE = 0.12  # Of Muon's rate.
# The odd quintic of Jordan and others (2024), which drives singular values toward 1.
QUINTIC = (3.4445, -4.775, 2.0315)


class Optimiser:
    def __init__(self, weights: dict[str, torch.Tensor]) -> None:
        self._inner = {name: each for name, each in weights.items() if not name.startswith("head")}
        self._momenta = {name: torch.zeros_like(each) for name, each in self._inner.items()}
        self._adam = torch.optim.Adam([each for name, each in weights.items() if name not in self._inner])
        self._all = list(weights.values())
        self._usual_norm = torch.inf

    @torch.no_grad()
    def step(self, rate: float) -> None:
        # One freak example must not steer the momentum for the next dozen steps.
        norm = float(torch.nn.utils.clip_grad_norm_(self._all, 2 * self._usual_norm, error_if_nonfinite=True))
        self._usual_norm = (
            norm if self._usual_norm == torch.inf else self._usual_norm * min(norm / self._usual_norm, 2) ** 0.05
        )
        self._adam.param_groups[0]["lr"] = ADAM_SHARE * rate
        self._adam.step()
        for name, weights in self._inner.items():
            momentum = self._momenta[name].lerp_(weights.grad, 1 - MOMENTUM)
            direction = weights.grad.lerp_(momentum, MOMENTUM).reshape(-1, weights.shape[-1])
            weights.mul_(1 - rate * WEIGHT_DECAY).sub_(_orthogonalised(direction).reshape(weights.shape), alpha=rate)
        for weights in self._all:
            weights.grad = None

    def state(self) -> dict[str, Any]:
        return {"momenta": self._momenta, "adam": self._adam.state_dict(), "usual_norm": self._usual_norm}

    def restore(self, state: dict[str, Any]) -> None:
        self._momenta = state["momenta"]
        self._adam.load_state_dict(state["adam"])
        self._usual_norm = state["usual_norm"]


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Newton-Schulz steps, taken on the small Gram matrix and applied to the tall matrix once."""
    if matrix.shape[0] < matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.abs().max() + 1e-30)  # An idle layer's momentum decays until its square underflows.
    gram = matrix.T @ matrix
    largest = gram.norm() + 1e-30  # Bounds the largest eigenvalue.
    gram /= largest
    identity = torch.eye(len(gram))
    transform = identity / largest.sqrt()
    linear, cubic, quintic = QUINTIC
    for _ in range(4):
        factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic).add_(identity, alpha=linear)
        transform = transform @ factor
        gram = factor @ gram @ factor
    return matrix @ transform
