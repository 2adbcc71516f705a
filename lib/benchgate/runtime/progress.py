"""Progress of long work: a bar on a terminal, a few lines in a log."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TextIO

from tqdm import tqdm

Advance = Callable[[int], object]

_LONGEST_GAP_S = 300.0


def time_left_s(history: Sequence[tuple[float, int]], total: int) -> float | None:
    """The time left, from (seconds, units done) pairs, or None while it would be a guess.

    It takes the pace of the later half. The earlier holds the wait for a core, loading, compiling
    and whatever came from the cache.
    """
    (since_s, done_then), (now_s, done) = history[len(history) // 2], history[-1]
    if len(history) < 5 or now_s - since_s < 1:
        return None
    return (total - done) * (now_s - since_s) / (done - done_then)


@dataclass(frozen=True)
class Progress:
    """Reports progress on `stream`, if any. `bars` is off where processes share a terminal."""

    stream: TextIO | None = None
    bars: bool = True
    first_line_s: float = 10.0
    prefix: str = ""

    @contextmanager
    def __call__(self, label: str, total: int, unit: str) -> Iterator[Advance]:
        """Yield a function that takes the number of units just finished."""
        label = label if label.startswith(self.prefix.rstrip(": ")) else self.prefix + label
        if self.stream is None:
            yield lambda count: None
        elif self.bars and self.stream.isatty():
            with tqdm(desc=label, total=total, unit=unit, file=self.stream) as bar:
                yield bar.update
        else:
            yield from self._lines(self.stream, label, total, unit)

    def _lines(self, stream: TextIO, label: str, total: int, unit: str) -> Iterator[Advance]:
        """Progress as a few lines. Each starts with a newline, to end pytest's row of dots."""
        start, due_s = time.monotonic(), self.first_line_s
        longest_gap_s = self.first_line_s if stream.isatty() else _LONGEST_GAP_S
        history: list[tuple[float, int]] = []

        def advance(count: int) -> None:
            nonlocal due_s
            elapsed_s, done = time.monotonic() - start, count + (history[-1][1] if history else 0)
            if count:
                history.append((elapsed_s, done))
            if elapsed_s >= due_s and 0 < done < total:
                due_s = elapsed_s + min(elapsed_s, longest_gap_s)
                left_s = time_left_s(history, total)
                left = "" if left_s is None else f", about {tqdm.format_interval(left_s)} left"
                stream.write(f"\n{label}: {done:,} of {total:,} {unit}s{left} ")
                stream.flush()

        try:
            yield advance
        finally:
            if due_s > self.first_line_s:
                stream.write("\n")
                stream.flush()
