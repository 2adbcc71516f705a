"""The trajectory benchmarks. Each is one `Benchmark`, listed here under the key `format`."""

from benchgate.model.errors import InputError, suggest
from benchgate.trajectory.benchmarks.av2 import AV2
from benchgate.trajectory.benchmarks.record import Benchmark
from benchgate.trajectory.benchmarks.trajnetpp import TRAJNETPP
from benchgate.trajectory.benchmarks.waymo import WAYMO
from benchgate.trajectory.sources.recordings import true_scenes
from benchgate.trajectory.sources.saved import saved_scenes

# ETH/UCY, SDD and a user's own tracks, as Joint Metrics Matter scores them.
RECORDINGS = Benchmark(truth=true_scenes, saved=saved_scenes)

BENCHMARKS: dict[str | None, Benchmark] = {
    None: RECORDINGS,
    "av2": AV2,
    "waymo": WAYMO,
    "trajnetpp": TRAJNETPP,
}


def benchmark_of(format: object) -> Benchmark:
    if not isinstance(format, str | None) or format not in BENCHMARKS:
        hint = suggest(str(format), filter(None, BENCHMARKS))
        raise InputError(f"format: found {format!r}; {hint}")
    return BENCHMARKS[format]
