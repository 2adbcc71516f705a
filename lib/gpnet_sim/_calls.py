"""The library calls, under GPNet-simulator's names."""

import argparse
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchgate.cli.grasp import options as shared
from benchgate.cli.grasp import simulate as command
from benchgate.grasp.data import Grasps
from benchgate.grasp.engines.simulation import list_notes, simulate_batches
from benchgate.grasp.formats.models import read_model
from benchgate.grasp.legacy.log_file import read_log
from benchgate.grasp.legacy.simulator import Rates, find_models
from benchgate.model.arrays import Floats
from benchgate.runtime.pool import standing_executor


class Conf(dict[str, Any]):
    """Options, as items and as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def default_conf() -> Conf:
    """The command's options under their long names."""
    return Conf(vars(command.parser().parse_args([])))


def simulate(cfg: Any) -> Rates:
    """Simulate `cfg.testFile`, write its log, and return success in the top 10, 30, 50 and 100%.

    With `cfg.dir`, the rates are means over the files found.
    """
    options = _options(cfg)
    runs = command.run_files(options, report=options.verbose)
    top10, top30, top50, top100 = np.mean([run.rates for run in runs], axis=0).tolist()
    return top10, top30, top50, top100


def simulate_direct(
    cfg: Any, shape: str, centers: Any, quats: Any
) -> tuple[Floats, dict[str, int]]:
    """(N,) successes as 0.0 or 1.0, and the number of grasps by status, for one shape.

    Without `objMeshRoot`, models are sought from `testFile`, or else from the current folder.
    """
    options = _options(cfg)
    objects = find_models(options.objMeshRoot, Path(options.testFile or "poses.txt"), shape)
    batch = read_model(objects, shape), Grasps.of(centers, quats, where=shape)
    context = shared.context_of(options, options.processNum)
    if not (options.processNum or options.bg_cluster):  # it is called once for each shape
        context = replace(context, executor=standing_executor())
    simulation = simulate_batches(command.engine_of(options), {shape: batch}, context)[shape]
    shared.warn(list_notes({shape: simulation}))
    shared.raise_faults(simulation.faults)
    if options.verbose:
        print(f"{shape}: {simulation.counts}")
    return simulation.success.astype(np.float64), simulation.counts


def read_sim_csv_file(
    filename: str | os.PathLike[str], keep_num: int | None = None, initial_array_size: int = 0
) -> dict[str, Floats]:
    """By shape, the first `keep_num` rows of: centre, quaternion (w first), index, status, success.

    `initial_array_size` is accepted for old callers and has no effect.
    """
    return {shape: rows[:keep_num] for shape, rows in read_log(Path(filename)).items()}


def _options(cfg: Any) -> argparse.Namespace:
    given = cfg if isinstance(cfg, Mapping) else vars(cfg)
    return argparse.Namespace(**{**default_conf(), **given})
