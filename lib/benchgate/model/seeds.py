"""Several runs of one case, each with its own seed, pooled into one measurement."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from benchgate.model.errors import InputError
from benchgate.model.figures import Picture
from benchgate.model.measurement import Measurement
from benchgate.model.metrics import Metric


def pooled(runs: Mapping[int, Measurement]) -> Measurement:
    """Each metric's mean over the seeds. A metric that any seed lacks is absent.

    Tables, curves and pictures are those of the first seed.
    """
    (first_seed, first), *others = runs.items()
    for seed, run in others:
        same = {
            "ground truth": (run.truth, [*run.items.ids]) == (first.truth, [*first.items.ids]),
            "settings": run.settings == first.settings,
        }
        if differing := [what for what, equal in same.items() if not equal]:
            raise InputError(f"seeds {first_seed} and {seed} differ in their {differing[0]}")
    measured = [name for name in first.metrics if all(name in r.metrics for r in runs.values())]
    notes = [note for note in first.notes if all(note in run.notes for run in runs.values())]
    own = [(seed, note) for seed, run in runs.items() for note in run.notes if note not in notes]
    notes += [type(note)(f"seed {seed}: {note}") for seed, note in own]  # an Aside stays one
    ineligible = (f"seed {s}: {run.ineligible}" for s, run in runs.items() if run.ineligible)
    return replace(
        first,
        metrics={n: Metric.of_seeds({s: r.metrics[n] for s, r in runs.items()}) for n in measured},
        labels={name: _label(name, runs) for run in runs.values() for name in run.labels},
        notes=notes,
        tables=[
            t.model_copy(update={"title": f"{t.title}, seed {first_seed}"}) for t in first.tables
        ],
        draw=partial(_draw, first.draw, first_seed) if first.draw else None,
        faults=[f"seed {seed}: {fault}" for seed, run in runs.items() for fault in run.faults],
        ineligible=next(ineligible, None),
    )


def _label(name: str, runs: Mapping[int, Measurement]) -> str:
    return ", ".join(dict.fromkeys(run.labels[name] for run in runs.values() if name in run.labels))


def _draw(
    draw: Callable[[Sequence[str]], Sequence[Picture]], seed: int, items: Sequence[str]
) -> list[Picture]:
    return [p.model_copy(update={"caption": f"Seed {seed}. {p.caption}"}) for p in draw(items)]
