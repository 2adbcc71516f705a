"""`benchgate grasp simulate` and `python -m gpnet_sim`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate

from benchgate.cli.grasp import options as shared
from benchgate.grasp.engines.engine import RETREAT_M
from benchgate.grasp.engines.gpnet import GpnetEngine
from benchgate.grasp.engines.simulation import list_faults, list_notes, simulate_batches
from benchgate.grasp.geometry.gripper import gripper_of
from benchgate.grasp.legacy import simulator
from benchgate.grasp.legacy.log_file import log_path, write_log
from benchgate.model.errors import InputError


def switch(value: object) -> bool:
    """Whether a switch is on. GPNet-simulator's take a value: any is on unless it says off."""
    return str(value).strip().lower() not in {"", "0", "false", "no", "off", "none"}


def parser(prog: str = "benchgate grasp simulate") -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=prog, description="Simulate a list of grasps.")
    add = parser.add_argument
    add("-t", "--testFile", metavar="FILE", help="the pose list; its log is written beside it")
    add("-d", "--dir", metavar="DIR", help=f"simulate every {simulator.POSE_LIST} below DIR")
    add("--objMeshRoot", metavar="DIR", help="the URDFs; default: the nearest folder named urdf")
    add("--gripperFile", metavar="FILE", help="a gripper with GPNet's joint names")
    add("-w", "--width", action="store_true", help="each grasp's line starts with a width")
    for names, summary in (
        (("-z", "--z_move"), "start 15 mm behind each centre, as the evaluator does"),
        (("-v", "--visual"), "watch each grasp in a window"),
    ):
        add(*names, type=switch, nargs="?", const=True, default=False, metavar="ON", help=summary)
    add("--verbose", action="store_true", help="also print each shape's success rate")
    shared.add_simulation_options(parser, own_names=False)
    return parser


def main(argv: Sequence[str], prog: str = "benchgate grasp simulate") -> int:
    run_files(parser(prog).parse_args(argv), report=True)
    return 0


def engine_of(options: argparse.Namespace) -> GpnetEngine:
    GpnetEngine.version()
    retreat_m = RETREAT_M if switch(options.z_move) else 0.0
    gripper = gripper_of("gpnet", options.opening_m, options.pad_size_m, options.gripperFile)
    return GpnetEngine(gripper, retreat_m, not options.no_shortcuts)


def run_files(options: argparse.Namespace, report: bool) -> list[simulator.FileRun]:
    """Simulate the pose lists and write their logs. A bad list is found before any is run."""
    folder = None if options.dir in (None, "None") else Path(options.dir)
    if folder is None and options.testFile is None:
        raise InputError("name the grasps with --testFile FILE or --dir DIR")
    engine, files = engine_of(options), {}
    for path in simulator.find_pose_lists(folder) if folder else [Path(options.testFile)]:
        objects = simulator.find_models(options.objMeshRoot, path)
        files[path], notes = simulator.read_batches(path, objects, options.width)
        shared.warn(notes)
    runs = []
    for path, batches in files.items():
        if switch(options.visual):
            from benchgate.grasp.engines.gpnet.window import watch

            simulations = {shape: watch(engine, shape, *batch) for shape, batch in batches.items()}
        else:
            context = shared.context_of(options, options.processNum)
            simulations = simulate_batches(engine, batches, context)
        shared.warn(list_notes(simulations))
        write_log(log_path(path), simulations)
        runs.append(simulator.FileRun(path, simulations))
        if report:
            print(_summary(runs[-1], options.verbose), flush=True)
    if folder:
        simulator.write_summary(folder, runs)
    shared.raise_faults(
        [f"{r.path}: {fault}" for r in runs for fault in list_faults(r.simulations)]
    )
    return runs


def _summary(run: simulator.FileRun, verbose: bool) -> str:
    tables = [
        tabulate([run.rates], ["top10", "top30", "top50", "top100"], floatfmt=".4f"),
        tabulate(run.counts.items(), ["outcome", "grasps"]),
    ]
    if verbose:
        rows = [(s, len(own.statuses), own.success.mean()) for s, own in run.simulations.items()]
        headings = ["shape", "grasps", "success"]
        tables.insert(0, tabulate(rows, headings, floatfmt=".4f", disable_numparse=[0]))
    return "\n\n".join([str(run.path), *tables, f"The log is {log_path(run.path)}"])
