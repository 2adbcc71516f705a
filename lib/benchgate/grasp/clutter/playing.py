"""Spreading rounds over workers: making their layouts, and playing them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from benchgate.grasp.clutter.data import Attempt, Kind, Layout, Placement, Planner, Round, Scenes
from benchgate.grasp.engines.engine import TIMEOUT_S, import_library
from benchgate.grasp.engines.physical import PhysicalEngine
from benchgate.grasp.geometry.gripper import gripper_of
from benchgate.grasp.geometry.objects import Body
from benchgate.model.digest import digest
from benchgate.model.errors import BenchgateError, CrashError, prefixed
from benchgate.runtime.callables import is_reference
from benchgate.runtime.context import Context
from benchgate.runtime.executor import LocalExecutor

_PROCEDURE = 1  # raise this with any change that can alter a round: it is in every cache key
_CACHE = "clutter-rounds"

Tasks = Mapping[int, tuple[Any, ...]]


def round_name(number: int) -> str:
    return f"round {number}"


def arrange(
    bodies: Mapping[str, Body], kind: Kind, rounds: int, count: int, context: Context
) -> list[Layout]:
    """New layouts, which depend on the objects' shapes and not on an entry's hand or physics."""
    engine = PhysicalEngine(gripper_of("panda", None, None, None), 0.0)
    tasks = {number: (engine, bodies, kind, count, number) for number in range(rounds)}
    made = dict(_spread("arranging", tasks, f"making {kind} scenes", TIMEOUT_S, context))
    return [made[number] for number in range(rounds)]


def play(
    engine: PhysicalEngine,
    planner: Planner,
    scenes: Scenes,
    kind: Kind,
    workers: int | None,
    context: Context,
) -> list[Round]:
    """Every round's record. A user's planner runs on this machine, and is never cached."""
    if is_reference(planner.name):
        executor = context.executor
        local = executor if isinstance(executor, LocalExecutor) else LocalExecutor()
        executor = replace(local, workers=workers or local.workers, quiet=False)
        context = Context(executor=executor, progress=context.progress)
    shared = _PROCEDURE, engine.fingerprint, engine.version(), kind
    asked = planner.name, planner.views, planner.noise, planner.seed
    tasks, keys = {}, {}
    for number, layout in enumerate(scenes.layouts):
        bodies = [scenes.bodies[own.shape] for own in layout]
        tasks[number] = engine, planner, layout, bodies, f"{kind} {number}"
        keys[number] = digest(shared, asked, number, layout, [b.fingerprint for b in bodies])
    cached = context.cache.get(_CACHE, keys.values())
    played = {n: _unpacked(cached[key]) for n, key in keys.items() if key in cached}
    tasks = {number: task for number, task in tasks.items() if number not in played}
    longest_s = TIMEOUT_S + 2 * max(map(len, scenes.layouts)) * planner.timeout_s
    for number, record in _spread("rounds", tasks, f"clearing {kind} scenes", longest_s, context):
        played[number] = record
        context.cache.put(_CACHE, {keys[number]: json.dumps(record).encode()})
    return [played[number] for number in keys]


def _unpacked(content: bytes) -> Round:
    attempts, ending, knocked_out, layout = json.loads(content)
    placements: Sequence[Placement] = [Placement(a, b, tuple(pose)) for a, b, pose in layout]
    return Round([Attempt(*attempt) for attempt in attempts], ending, knocked_out, placements)


def _spread(
    module: str, tasks: Tasks, label: str, timeout_s: float, context: Context
) -> Iterator[tuple[int, Any]]:
    """Call that module's `perform` on each round's arguments. The first error ends them all."""
    calls = [(module, number, PhysicalEngine.version(), task) for number, task in tasks.items()]
    with (
        context.progress(label, len(calls), "round") as advance,
        closing(context.executor.map(_perform, calls, timeout_s=timeout_s)) as results,
    ):
        for index, result in results:
            number = calls[index][1]
            if isinstance(result, CrashError):
                raise CrashError(f"{round_name(number)}: {result}")
            advance(1)
            yield number, result


def _perform(call: tuple[str, int, str, tuple[Any, ...]]) -> Any:
    module, number, version, task = call
    import_library(task[0], version)
    try:
        with prefixed(round_name(number)):
            return resolve_name(f"{__package__}.{module}:perform")(*task)
    except CrashError as crash:  # of a planner's process, and not of this one
        raise BenchgateError(str(crash)) from None
