"""The training loop of both networks, which can be stopped and resumed at any time."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from core.progress import Progress
from core.training.distillation.work_folder import replacing

LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.1
STEPS_PER_CHECKPOINT = 250
_WARM_UP = 0.02
_FIXED_STATISTICS = 0.04
"""For this last share of the steps, batch normalisation uses fixed statistics, as in service."""


def optimise(
    network: nn.Module,
    loss: Callable[[Generator], Tensor],
    steps: int,
    checkpoint: Path,
    progress: Progress,
    learning_rate: float = LEARNING_RATE,
) -> None:
    """Minimises `loss`, which draws its own batch, resuming from `checkpoint` if that exists.

    Each step has its own seed, so a resumed run gives the same network as an unbroken one.
    """
    network.to(memory_format=torch.channels_last)
    filters = [weights for weights in network.parameters() if _suits_muon(weights)]
    others = [weights for weights in network.parameters() if not _suits_muon(weights)]
    parts = {
        "network": network,
        "muon": _Muon(filters),
        "adam": torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.01, fused=True),
    }
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        done = saved["steps"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    for step in progress(range(done, steps), f"Training {checkpoint.stem}"):
        share_done = (step + 0.5) / steps
        network.train(share_done < 1 - _FIXED_STATISTICS)
        network.zero_grad()
        loss(np.random.default_rng(step)).backward()
        nn.utils.clip_grad_norm_(others, 1)
        for optimiser in (parts["muon"], parts["adam"]):
            optimiser.param_groups[0]["lr"] = learning_rate * min(
                share_done / _WARM_UP, 1 - share_done
            )
            optimiser.step()
        if (step + 1) % STEPS_PER_CHECKPOINT == 0 or step + 1 == steps:
            state = {name: part.state_dict() for name, part in parts.items()}
            with replacing(checkpoint) as partial:
                torch.save({"steps": step + 1, **state}, partial)
    network.eval()


def half_precision() -> torch.autocast:
    """Uses bfloat16 where the processor has it, which more than halves the time taken."""
    return torch.autocast("cpu", torch.bfloat16, enabled=_has_bfloat16())


def _has_bfloat16() -> bool:
    return bool(torch.cpu._is_avx512_bf16_supported())


def _suits_muon(weights: Tensor) -> bool:
    """Whether these are a hidden convolution's weights. All others are trained by AdamW."""
    return bool(weights.ndim == 4 and min(weights.shape[:2]) > 16)


class _Muon(torch.optim.Optimizer):
    """Orthogonalised momentum (Jordan and others, 2024). PyTorch's Muon takes no convolutions."""

    def __init__(self, filters: list[Tensor]) -> None:
        super().__init__(filters, {"lr": LEARNING_RATE})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for weights in group["params"]:
            momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
            momentum.lerp_(weights.grad, 0.08)
            ahead = weights.grad.lerp(momentum, 0.92).permute(0, 2, 3, 1)
            update = _orthogonal(ahead.flatten(1))
            size = 0.2 * max(update.shape) ** 0.5  # matches the size of AdamW's updates
            weights.mul_(1 - group["lr"] * WEIGHT_DECAY)
            weights.sub_(update.view(ahead.shape).permute(0, 3, 1, 2), alpha=group["lr"] * size)


def _orthogonal(matrix: Tensor) -> Tensor:
    """`matrix` with all its singular values near one, by Newton-Schulz iteration."""
    matrix = matrix / (matrix.norm() + 1e-12)
    matrix = matrix.bfloat16() if _has_bfloat16() else matrix
    for _ in range(5):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, factor, matrix, beta=3.4445)
    return matrix
