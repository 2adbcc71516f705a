"""The losses of "Joint Metrics Matter" (Weng et al. 2023), for torch tensors on any device.

Both take a padded batch: `samples` (B, K, N, T, 2), `truth` (B, N, T, 2), and a `mask`, (B, N) or
(B, N, T), that is true where there is something to score. Padding may hold anything, NaN too. One
scene needs no B, and `axes` declares another order, such as "BNKT".

If `squared`, as the authors have it, an agent's error in a sample is its squared distance summed
over its valid steps. Otherwise it is its ADE. Scenes count alike, whatever their size. One without
an agent is left out of the mean, and its loss is 0 under `reduction="none"`.
"""

from typing import TYPE_CHECKING, Any, Literal

from benchgate.model.errors import bad_input
from benchgate.trajectory.accumulator import Accumulator
from benchgate.trajectory.formats.padded import aligned

if TYPE_CHECKING:
    from torch import Tensor

__all__ = ["Accumulator", "joint_loss", "marginal_loss"]

Reduction = Literal["mean", "none"]


def marginal_loss(
    samples: "Tensor",
    truth: "Tensor",
    mask: Any = None,
    *,
    squared: bool = True,
    axes: str | None = None,
    reduction: Reduction = "mean",
) -> "Tensor":
    """The mean error of a scene's agents, each in its own best sample."""
    return best_errors(*_errors(samples, truth, mask, squared, axes), False, reduction)


def joint_loss(
    samples: "Tensor",
    truth: "Tensor",
    mask: Any = None,
    *,
    squared: bool = True,
    axes: str | None = None,
    reduction: Reduction = "mean",
) -> "Tensor":
    """The mean error of a scene's agents in the one sample that is best for all of them."""
    return best_errors(*_errors(samples, truth, mask, squared, axes), True, reduction)


def _errors(
    samples: Any, truth: Any, mask: Any, squared: bool, axes: str | None
) -> tuple[Any, Any]:
    """(B, K, N) errors, which are 0 for padding, and the (B, N) flags of the agents."""
    import torch

    samples = torch.as_tensor(samples)
    # Squares overflow half precision, and Apple's GPUs have no float64 for a truth from numpy.
    samples = samples.to(torch.promote_types(samples.dtype, torch.float32))
    truth = torch.as_tensor(truth).to(samples.dtype).to(samples.device)
    mask = None if mask is None else (torch.as_tensor(mask) != 0).to(samples.device)
    samples, truth, mask, _ = aligned(samples, truth, mask, axes)
    offsets = samples - truth[:, None]
    if mask is None:
        mask = torch.ones(truth.shape[:3], dtype=torch.bool, device=samples.device)
    else:
        mask = mask.expand(truth.shape[:3])
        offsets = torch.where(mask[:, None, :, :, None], offsets, 0)
    if squared:
        return offsets.square().sum(dim=(3, 4)), mask.any(dim=2)
    steps = mask.sum(dim=2)[:, None].clamp(min=1)
    return torch.linalg.vector_norm(offsets, dim=4).sum(dim=3) / steps, mask.any(dim=2)


def best_errors(errors: Any, present: Any, joint: bool, reduction: str) -> Any:
    """The joint or marginal loss, from (B, K, N) errors and the (B, N) flags of the agents."""
    if reduction not in ("mean", "none"):
        raise bad_input("reduction", repr(reduction), "'mean' or 'none'")
    totals = errors.sum(dim=2).min(dim=1).values if joint else errors.min(dim=1).values.sum(dim=1)
    losses = totals / present.sum(dim=1).clamp(min=1)
    return losses if reduction == "none" else losses.sum() / present.any(dim=1).sum().clamp(min=1)
