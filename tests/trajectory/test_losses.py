import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.trajectory import score
from benchgate.trajectory.losses import joint_loss, marginal_loss

torch = pytest.importorskip("torch")


def batch(padding=float("nan")):
    """Three scenes: of three agents with some steps hidden, of one agent, and of none."""
    generator = torch.Generator().manual_seed(0)
    samples = torch.randn(3, 4, 3, 5, 2, dtype=torch.float64, generator=generator)
    truth = torch.randn(3, 3, 5, 2, dtype=torch.float64, generator=generator)
    mask = torch.ones(3, 3, 5, dtype=torch.bool)
    mask[0, 1, 3:] = mask[1, 1:] = mask[2] = False
    truth[~mask] = samples.swapaxes(0, 1)[:, ~mask] = padding
    return samples.requires_grad_(), truth, mask


def test_by_hand():
    """The squared errors of two agents in two samples are (1, 4) and (9, 2)."""
    samples = torch.tensor([[[[1.0, 0]], [[3, 0]]], [[[2, 0]], [[1, 1]]]], requires_grad=True)
    truth = torch.zeros(2, 1, 2)
    assert (marginal_loss(samples, truth), joint_loss(samples, truth)) == (1.5, 3)
    joint_loss(samples, truth).backward()
    assert samples.grad.flatten().tolist() == [0, 0, 0, 0, 2, 0, 1, 1]
    twice = [array.repeat_interleave(2, dim=-2) for array in (samples, truth)]
    assert (joint_loss(*twice), joint_loss(*twice, torch.tensor([[1, 0], [1, 0]]))) == (6, 3)


def test_each_scene_has_its_own_best_sample_and_distances_are_the_metrics():
    samples, truth, mask = batch()
    scenes = [score(samples[n], truth[n], mask[n]) for n in (0, 1)]
    for loss, metric in ((marginal_loss, "min_ade"), (joint_loss, "min_jade")):
        values = [scene[metric] for scene in scenes]
        each = loss(samples, truth, mask, squared=False, reduction="none")
        assert each.tolist() == pytest.approx([*values, 0])
        moved = loss(samples.swapaxes(1, 2), truth, mask, squared=False, axes="BNKT")
        assert moved.item() == pytest.approx(np.mean(values))


@pytest.mark.parametrize("loss", [marginal_loss, joint_loss])
@pytest.mark.parametrize("squared", [True, False])
def test_gradients(loss, squared):
    samples, truth, mask = batch(padding=0.0)
    assert torch.autograd.gradcheck(
        lambda s: loss(s, truth, mask, squared=squared), samples, fast_mode=True
    )
    padded, *others = batch()
    gradients = [
        torch.autograd.grad(loss(array, *rest, squared=squared), array)[0]
        for array, rest in ((samples, (truth, mask)), (padded, others))
    ]
    assert torch.equal(*gradients)
    exact = truth[:, None].clone().requires_grad_()
    assert not torch.autograd.grad(loss(exact, truth, mask, squared=squared), exact)[0].any()


def test_other_devices_and_types():
    samples, truth, mask = batch(padding=0.0)
    assert joint_loss(samples.to("meta"), truth, mask.numpy()).device.type == "meta"
    far = torch.full((1, 1, 1, 2), 300.0, dtype=torch.float16)
    assert marginal_loss(far, 0 * far[0]) == 180_000


def test_shapes_are_never_broadcast():
    samples, truth, mask = batch()
    with pytest.raises(InputError, match="declare another"):
        joint_loss(samples, truth[:, :1])
    with pytest.raises(InputError, match="mask: found the shape"):
        joint_loss(samples, truth, mask[:1])


@pytest.mark.parametrize("loss", [joint_loss, marginal_loss])
@pytest.mark.parametrize("squared", [True, False])
def test_no_float64_is_asked_of_the_device(loss, squared):
    class WithoutFloat64(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            if isinstance(result, torch.Tensor):
                assert not (result.is_meta and result.dtype == torch.float64), function
            return result

    samples = torch.zeros(2, 4, 3, 12, 2, device="meta")
    with WithoutFloat64():
        value = loss(samples, np.ones((2, 3, 12, 2)), np.ones((2, 3)), squared=squared)
    assert (value.dtype, value.is_meta) == (torch.float32, True)
