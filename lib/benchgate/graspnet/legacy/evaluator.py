"""`GraspNetEval`, with the calls and return values of graspnetAPI's class of that name."""

import warnings
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from benchgate.graspnet.data import CAMERAS, MAX_WIDTH_M, RANKS, SPLITS, TEST_SPLITS, RankedScene
from benchgate.graspnet.evaluation import evaluate, notes_on
from benchgate.graspnet.formats.dump import read_view, view_path
from benchgate.graspnet.formats.scenes import read_scenes
from benchgate.graspnet.metrics.accuracy import accuracy
from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input
from benchgate.runtime.context import Context
from benchgate.runtime.executor import available_cores

Folder = str | PathLike[str]


def stacked(scenes: Sequence[RankedScene]) -> Floats:
    """The (scenes, views, 50, 6) array that scripts save as `ap_<camera>.npy`."""
    for ranked in scenes:
        if ranked.scene.views != scenes[0].scene.views:
            expected = f"{len(scenes[0].scene.views)}, as {scenes[0].scene.name} has"
            raise bad_input(ranked.scene.name, f"{len(ranked.scene.views)} views", expected)
    return np.stack([accuracy(ranked.ranking.friction) for ranked in scenes])


class GraspNetEval:
    """An evaluator of dumps on the dataset at `root`. As in graspnetAPI, `split` limits nothing.

    `proc` limits the processes; by default there is one for each core. Ties, repeats and the like
    are reported as warnings.
    """

    def __init__(self, root: Folder, camera: str, split: str = "test") -> None:
        if camera not in CAMERAS:
            raise bad_input("camera", repr(camera), " or ".join(CAMERAS))
        self.root, self.camera, self.split = root, camera, split

    def eval_scene(
        self,
        scene_id: int,
        dump_folder: Folder,
        TOP_K: int = RANKS,
        return_list: bool = False,
        vis: bool = False,
        max_width: float = MAX_WIDTH_M,
    ) -> Any:
        """A scene's accuracies: a (TOP_K, 6) array for each view.

        With `return_list`, also each view's ranked grasps, friction scores and collision flags.
        """
        if TOP_K < 1 or not 0 < max_width <= 1:
            found = f"TOP_K={TOP_K}, max_width={max_width}"
            raise bad_input("eval_scene", found, "at least one rank, and a width in metres")
        if vis:
            warnings.warn("vis opens no window; a suite's report has pictures", stacklevel=2)
        [ranked] = self._evaluate([scene_id], dump_folder, None, max_width)
        ranking = ranked.ranking
        accuracies = list(accuracy(ranking.friction, TOP_K))
        if not return_list:
            return accuracies
        grasps, scores, flags, flagged = [], [], [], ranking.flagged
        for view, rows in enumerate(ranking.rows):
            path = view_path(ranked.dump, ranked.scene, view)
            grasps.append(read_view(path, max_width).grasps[rows[rows >= 0]])
            scores.append(ranking.friction[view, rows >= 0])
            flags.append(flagged[view, rows >= 0])
        return accuracies, grasps, scores, flags

    def eval_seen(self, dump_folder: Folder, proc: int | None = None) -> tuple[Floats, float]:
        """The (30, views, 50, 6) accuracies and their mean, AP."""
        return self._split("seen", dump_folder, proc)

    def eval_similar(self, dump_folder: Folder, proc: int | None = None) -> tuple[Floats, float]:
        return self._split("similar", dump_folder, proc)

    def eval_novel(self, dump_folder: Folder, proc: int | None = None) -> tuple[Floats, float]:
        return self._split("novel", dump_folder, proc)

    def eval_all(self, dump_folder: Folder, proc: int | None = None) -> tuple[Floats, list[float]]:
        """The (90, views, 50, 6) accuracies, and AP over all, seen, similar and novel."""
        numbers = [number for split in TEST_SPLITS for number in SPLITS[split]]
        result = stacked(self._evaluate(numbers, dump_folder, proc))
        aps = [part.mean() for part in (result, *np.split(result, len(TEST_SPLITS)))]
        print("{}: AP {:.4f}; seen {:.4f}, similar {:.4f}, novel {:.4f}".format(self.camera, *aps))
        return result, aps

    def _split(self, split: str, dump: Folder, proc: int | None) -> tuple[Floats, float]:
        result = stacked(self._evaluate(SPLITS[split], dump, proc))
        print(f"{self.camera}, {split}: AP {result.mean():.4f}")
        return result, result.mean()

    def _evaluate(
        self, ids: Iterable[int], dump: Folder, proc: int | None, max_width_m: float = MAX_WIDTH_M
    ) -> list[RankedScene]:
        scenes = read_scenes(Path(self.root), [int(number) for number in ids], self.camera)
        workers = proc and max(1, min(proc, available_cores()))
        ranked = evaluate(scenes, Path(dump), Context.for_command(workers=workers), max_width_m)
        for note in notes_on(ranked):
            warnings.warn(note, stacklevel=3)
        return ranked
