"""Recognising a folder for each seed, which makes several drafts one entry with `seeds`."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from benchgate.starter.survey import Draft

# Like `3`, `run3`, `seed_3` or `model-seed3.npz`. With a leading zero it is not what {seed} gives.
_SEEDED = re.compile(r"(.*seed[_=-]?|run[_-]?|)(0|[1-9][0-9]{0,8})((?:[._-].*)?)", re.IGNORECASE)
_COMMENT = (
    "These were taken for one method trained with several seeds. If not, write an entry each."
)


def joined_over_seeds(drafts: Iterable[Draft], root: Path) -> list[Draft]:
    """The drafts, with those that differ only by the seed in their paths made one."""
    alike: dict[str, dict[int | None, Draft]] = {}
    patterns: dict[str, Draft] = {}
    for draft in drafts:
        seed, pattern = _pattern(draft, root)
        key = repr((pattern.track, pattern.keys))
        alike.setdefault(key, {})[seed], patterns[key] = draft, pattern
    joined: list[Draft] = []
    for key, runs in alike.items():
        pattern, seeds = patterns[key], sorted(seed for seed in runs if seed is not None)
        keys, comments = {**pattern.keys, "seeds": seeds}, [*pattern.comments, _COMMENT]
        joined += (
            [replace(pattern, keys=keys, comments=comments)] if len(runs) > 1 else runs.values()
        )
    return joined


def _pattern(draft: Draft, root: Path) -> tuple[int | None, Draft]:
    """The seed in a draft's source, and the draft with `{seed}` in its place."""
    for place in (draft.source, *draft.source.parents):
        if place == root or not place.is_relative_to(root):
            break
        if match := _SEEDED.fullmatch(place.name):
            general = place.with_name(f"{match[1]}{{seed}}{match[3]}")
            keys = {key: _moved(value, place, general) for key, value in draft.keys.items()}
            name = re.sub(r"(seed|run)?[_=.-]*$", "", match[1], flags=re.IGNORECASE)
            source = place.with_name(name) if name else place.parent
            return int(match[2]), replace(draft, keys=keys, source=source)
    return None, draft


def _moved(value: object, place: Path, general: Path) -> object:
    """A path in `place`, or that is it with a suffix, as one in `general`."""
    if isinstance(value, Path) and (value.is_relative_to(place) or value.with_suffix("") == place):
        return Path(f"{general}{str(value).removeprefix(str(place))}")
    return value
