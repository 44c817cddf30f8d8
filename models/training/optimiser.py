"""Muon for the hidden matrices, and AdamW for the rest.

With AdamW alone, CTC sits for minutes on the plateau where every output is blank. `torch.optim.Muon` always works in
bfloat16, which is very slow on processors that lack it, and on one thread.
"""

from concurrent.futures import Executor
from typing import Any

import torch
from torch import Tensor, nn

_QUINTIC = (3.4445, -4.7750, 2.0315)  # Jordan et al. (2024): steep at zero, so that five rounds suffice
_ROUNDS = 5
_ADAM_SIZE = 0.2  # the root mean square of a typical AdamW update, so that both can share a rate
_NEW_OUTPUT_HASTE = 10  # at the rate that suits the trained layers under it, it takes hundreds of steps to catch up


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Newton-Schulz iteration: brings every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class Optimiser:
    def __init__(self, network: nn.Module, momentum: float, precision: torch.dtype, new_output: bool = False) -> None:
        """`new_output` says that the output layer starts from random weights, and the others do not."""
        self._momentum, self._precision = momentum, precision
        named = {name: weight for name, weight in network.named_parameters() if not name.startswith("timing.")}
        self.weights = list(named.values())
        edges = ("first.", "output.")
        self._momenta: dict[Tensor, Tensor] = {
            weight: torch.zeros_like(weight)
            for name, weight in named.items()
            if weight.ndim > 1 and not name.startswith(edges)
        }
        self._by_haste: dict[int, list[Tensor]] = {}
        for name, weight in named.items():
            if weight not in self._momenta:
                haste = _NEW_OUTPUT_HASTE if new_output and name.startswith("output.") else 1
                self._by_haste.setdefault(haste, []).append(weight)
        groups = [{"params": weights} for weights in self._by_haste.values()]
        self._adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0, fused=True)

    def step(self, rate: float, decay: float, pool: Executor) -> None:
        """Applies the weights' `grad`, unless it overflowed."""
        if not nn.utils.clip_grad_norm_(self.weights, 1.0).isfinite():
            return
        for haste, group in zip(self._by_haste, self._adam.param_groups, strict=True):
            group["lr"] = haste * rate
        self._adam.step()
        list(pool.map(lambda weight: self._muon(weight, rate, decay), self._momenta))

    @torch.no_grad()
    def _muon(self, weight: Tensor, rate: float, decay: float) -> None:
        assert weight.grad is not None
        momentum = self._momenta[weight].lerp_(weight.grad, 1 - self._momentum)
        update = _orthogonalise(weight.grad.lerp(momentum, self._momentum).flatten(1).to(self._precision))
        weight.mul_(1 - rate * decay)
        weight.add_(update.reshape(weight.shape), alpha=-rate * _ADAM_SIZE * max(update.shape) ** 0.5)

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "momenta": list(self._momenta.values())}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        for momentum, saved in zip(self._momenta.values(), state["momenta"], strict=True):
            momentum.copy_(saved)
