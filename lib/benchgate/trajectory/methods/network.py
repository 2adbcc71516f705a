"""A small deterministic forecaster with K heads, and its training. This module needs torch.

Each agent is seen in its own frame: the origin is its last observed point, and x follows its last
two steps. Head k of every agent forms joint sample k. Positions are in metres.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from benchgate.model.arrays import Floats
from benchgate.trajectory.data import Scenes
from benchgate.trajectory.formats.arrays import as_positions
from benchgate.trajectory.losses import best_errors
from benchgate.trajectory.methods.query import Forecast, Query

NEIGHBOURS = 6
SCENES_PER_BATCH = 16
LEARNING_RATE = 0.003
WARM_UP_STEPS = 100
# About the length of a step, which brings inputs and outputs near 1.
STEP_M = 0.4


class Recipe(NamedTuple):
    """How to train. The loss is the marginal one plus `joint_weight` times the joint one."""

    joint_weight: float
    train_steps: int
    seed: int
    samples: int
    observed_steps: int
    predicted_steps: int


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.shape = recipe.samples, recipe.predicted_steps, 2
        # The sum along the steps, as a product, which is much quicker than cumsum at this size.
        sums = torch.ones(recipe.predicted_steps, recipe.predicted_steps).triu()
        self.register_buffer("running_sum", STEP_M * torch.kron(sums, torch.eye(2)))
        self.own = nn.Sequential(nn.Linear(2 * (recipe.observed_steps - 1), 64), nn.ReLU())
        self.others = nn.Sequential(nn.Linear(7, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU())
        self.decoder = nn.Sequential(
            *(nn.Linear(96, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU()),
            nn.Linear(128, math.prod(self.shape)),
        )

    def forward(self, steps: Any, neighbours: Any) -> Any:
        """(N, K, T, 2) paths from `features`. An output of zero is constant velocity."""
        present = neighbours[..., -1:] > 0
        social = (self.others(neighbours) * present).amax(dim=1)
        code = torch.cat([self.own(steps.flatten(1) / STEP_M), social], dim=1)
        count, ahead, _ = self.shape
        onward = (steps[:, -1:] / STEP_M).repeat(1, 1, ahead)
        changes = self.decoder(code).view(-1, count, 2 * ahead)
        return ((changes + onward) @ self.running_sum).view(-1, *self.shape)


def features(observed: Floats) -> tuple[Any, Any, Any, Any]:
    """One scene's inputs, from (N, O, 2) positions, with each agent's origin and heading.

    The inputs are the (N, O - 1, 2) steps, and (N, 6, 7) for the nearest neighbours: position,
    relative step, step and nearness. Origins and headings are (N, 1) complex numbers.
    """
    points = observed[..., 0] + 1j * observed[..., 1]
    origin = points[:, -1:]
    heading = np.exp(1j * np.angle(origin - points[:, -3:][:, :1]))
    steps, offsets = np.diff(points), origin.T - origin
    distance = np.abs(offsets) + np.diag(np.full(len(points), np.inf))
    nearest = distance.argsort(axis=1, kind="stable")[:, : min(NEIGHBOURS, len(points) - 1)]
    offset, apart = (np.take_along_axis(a, nearest, axis=1) for a in (offsets, distance))
    theirs = steps[nearest, -1]
    vectors = np.stack([offset / (1 + apart), theirs - steps[:, -1:], theirs], axis=2)
    neighbours = np.zeros((len(points), NEIGHBOURS, 7))
    neighbours[:, : nearest.shape[1], :6] = (vectors / heading[..., None]).view(np.float64)
    neighbours[:, : nearest.shape[1], 6] = np.exp(-np.minimum(apart, 80))
    return _pairs(steps / heading), neighbours, origin, heading


def train(scenes: Sequence[Scenes], recipe: Recipe, advance: Callable[[int], object]) -> bytes:
    """Train, and return the weights. The seed alone sets the first weights and the batches."""
    examples = []
    for scene in scenes:
        steps, neighbours, origin, heading = features(np.asarray(scene.observed))
        examples.append((steps, neighbours, _pairs((scene.truth @ [1, 1j] - origin) / heading)))
    steps, neighbours, truth = (
        torch.tensor(np.concatenate(arrays)).float() for arrays in zip(*examples, strict=True)
    )
    sizes = np.array([len(scene.agents) for scene in scenes])
    starts, rng = np.cumsum(sizes) - sizes, np.random.default_rng(recipe.seed % 2**63)
    with _one_thread(), torch.enable_grad():
        network = _fresh(recipe)
        optimiser = torch.optim.Adam(network.parameters(), fused=True)
        for step in range(recipe.train_steps):
            drawn = rng.integers(len(sizes), size=SCENES_PER_BATCH)
            present = np.arange(sizes[drawn].max()) < sizes[drawn, None]
            scene_of, slot = np.nonzero(present)
            rows = torch.from_numpy(starts[drawn][scene_of] + slot)
            # Mirroring a scene turns every agent's y around.
            flips = torch.ones(len(rows), 1, 7)
            flips[torch.from_numpy((rng.random(len(drawn)) < 0.5)[scene_of]), :, 1:6:2] = -1
            paths = network(steps[rows] * flips[..., :2], neighbours[rows] * flips)
            offsets = paths.flatten(2) - (truth[rows] * flips[..., :2]).flatten(1)[:, None]
            errors = torch.linalg.vecdot(offsets, offsets)
            flags = torch.from_numpy(present)
            padded = errors.new_zeros(*present.shape, recipe.samples).index_put((flags,), errors)
            marginal, joint = (
                best_errors(padded.swapaxes(1, 2), flags, j, "mean") for j in (False, True)
            )
            cosine = (1 + math.cos(math.pi * step / recipe.train_steps)) / 2
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(
                (step + 1) / WARM_UP_STEPS, cosine
            )
            optimiser.zero_grad()
            (marginal + recipe.joint_weight * joint).backward()
            optimiser.step()
            advance(1)
    return bytes(nn.utils.parameters_to_vector(network.parameters()).detach().numpy().tobytes())


def forecaster(weights: bytes, recipe: Recipe) -> Callable[[Query], Forecast]:
    network = _fresh(recipe)
    nn.utils.vector_to_parameters(
        torch.tensor(np.frombuffer(weights, np.float32)), network.parameters()
    )

    def forecast(query: Query) -> Forecast:
        steps, neighbours, origin, heading = features(query.observed * query.m_per_unit)
        with _one_thread(), torch.no_grad():
            paths = network(torch.tensor(steps).float(), torch.tensor(neighbours).float())
        points = paths.double().numpy().swapaxes(0, 1) @ [1, 1j] * heading + origin
        return as_positions(_pairs(points) / query.m_per_unit, f"scene {query.scene}"), None

    return forecast


def _fresh(recipe: Recipe) -> Any:
    with torch.random.fork_rng([]), torch.device("cpu"):
        torch.default_generator.manual_seed(recipe.seed % 2**63)
        return Network(recipe).float()


@contextmanager
def _one_thread() -> Iterator[None]:
    """Run torch on one thread. More are slower here, and make sums depend on the machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _pairs(points: Any) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)
