"""Each metric's value in each scene, with the weights that pool scenes into a dataset."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.trajectory.metrics import METRICS

Group = tuple[str, str]
"""A kind, such as "category" or "class", and a name."""

Groups = Mapping[Group, Bools]
"""For each group, the (A,) flags of its members."""

EVERYONE: Group = ("", "")


@dataclass(frozen=True)
class Scores:
    """Each metric's (S, C) values, for S scenes and C `groups` of agents of `members` (S, C) each.

    The first group is everyone, and the categories come before the classes. A value is NaN where
    its group is empty. `steps` holds (S, T) sums over agents: of their number, under "agents", and
    of the error that goes with each of `min_ade`, `min_fde` and `min_jade`.
    """

    values: Mapping[str, Floats]
    members: Floats
    groups: Sequence[Group]
    steps: Mapping[str, Floats]
    singular_steps: int = 0
    # Agents that a metric leaves out, because a mask hides all the steps that it looks at.
    absent: Mapping[str, Floats] = field(default_factory=dict)

    @property
    def horizon(self) -> Floats:
        return self.steps["min_jade"]

    def by_step(self) -> dict[str, Floats]:
        """(T,) mean errors over the agents present at each step."""
        sums = {name: values.sum(axis=0) for name, values in self.steps.items()}
        agents = sums.pop("agents")
        return {name: ratio(total, agents) for name, total in sums.items()}

    def weights(self, name: str) -> Floats:
        """(S, C) weights of the scenes. Within a group, every metric weights by its members."""
        weights = self.members - self.absent.get(name, 0)
        if not METRICS[name].per_agent:
            weights[:, 0] = weights[:, 0] > 0
        return weights

    def pooled(self, name: str) -> Floats:
        """(C,) values over all scenes, NaN for a group without members."""
        return ratio(self.total(name), self.weights(name).sum(axis=0))

    def total(self, name: str) -> Floats:
        """(C,) weighted sums over all scenes, correctly rounded."""
        weights = self.weights(name)
        terms = np.where(weights > 0, self.values[name], 0) * weights
        return np.array([math.fsum(group) for group in terms.T.tolist()])

    def without_collisions(self) -> "Scores":
        kept = {name: values for name, values in self.values.items() if "collision" not in name}
        return replace(self, values=kept)

    def without_categories(self) -> "Scores":
        """The scores with no members in any category."""
        kept = [kind != "category" for kind, _ in self.groups]
        absent = {name: counts * kept for name, counts in self.absent.items()}
        return replace(self, members=self.members * kept, absent=absent)

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        """Several batches as one: the metrics and categories that all have, and every class."""
        if len(parts) == 1:
            return parts[0]
        classes = sorted({group for part in parts for group in part.groups if group[0] == "class"})
        shared = [g for g in parts[0].groups if all(g in part.groups for part in parts)]
        groups = [group for group in shared if group not in classes] + classes
        columns = [[p.groups.index(g) if g in p.groups else -1 for g in groups] for p in parts]

        def stacked(arrays: Sequence[Floats], empty: float) -> Floats:
            placed = zip(arrays, np.array(columns), strict=True)
            return np.concatenate([np.where(at < 0, empty, array[:, at]) for array, at in placed])

        names = [name for name in parts[0].values if all(name in part.values for part in parts)]
        return cls(
            {name: stacked([part.values[name] for part in parts], np.nan) for name in names},
            stacked([part.members for part in parts], 0),
            groups,
            {name: np.concatenate([part.steps[name] for part in parts]) for name in parts[0].steps},
            sum(part.singular_steps for part in parts),
            {name: stacked([part.absent[name] for part in parts], 0) for name in parts[0].absent},
        )


def ratio(total: Floats, count: Floats) -> Floats:
    return total / np.where(count > 0, count, np.nan)
