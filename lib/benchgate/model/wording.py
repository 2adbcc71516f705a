"""Numbers and lists as every message and table writes them."""

import math
from collections.abc import Iterable, Sequence


def number(value: float | None, digits: int = 4) -> str:
    if value is None or not math.isfinite(value):
        return "not finite"
    return f"{value:.0f}" if 10**digits <= abs(value) + 0.5 < 1e9 else f"{value:.{digits}g}"


def quantity(value: float | None, unit: str, digits: int = 5) -> str:
    return number(value, digits) + (f" {unit}" if unit and value is not None else "")


def span(interval: Sequence[float | None]) -> str:
    return " to ".join("unbounded" if end is None else number(end) for end in interval)


def listing(values: Iterable[object], most: int = 5) -> str:
    """The first few of some names or numbers, for a message."""
    words = [f"{value:.15g}" if isinstance(value, float) else str(value) for value in values]
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more


def counted(count: int, noun: str) -> str:
    """A count with its noun, like `1 scene` or `2,000 scenes`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
