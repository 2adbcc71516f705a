"""Progress of long work: a bar on a terminal, a few lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TextIO

from tqdm import tqdm

Advance = Callable[[int], object]

_LONGEST_GAP_S = 300.0


@dataclass(frozen=True)
class Progress:
    """Writes to `stream`, or nowhere. `bars` is off where several processes share a terminal."""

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
        """A line starts with its newline, since pytest may have left dots on the last one."""
        start, done, due_s = time.monotonic(), 0, self.first_line_s
        longest_gap_s = self.first_line_s if stream.isatty() else _LONGEST_GAP_S

        def advance(count: int) -> None:
            nonlocal done, due_s
            done += count
            elapsed_s = time.monotonic() - start
            if elapsed_s >= due_s and 0 < done < total:
                due_s = elapsed_s + min(elapsed_s, longest_gap_s)
                left = tqdm.format_interval(elapsed_s * (total - done) / done)
                stream.write(f"\n{label}: {done:,} of {total:,} {unit}s, about {left} left ")
                stream.flush()

        try:
            yield advance
        finally:
            if due_s > self.first_line_s:
                stream.write("\n")
                stream.flush()
