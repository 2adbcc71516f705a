"""Notes on single shapes, gathered for a case."""

import re
from collections.abc import Iterable, Mapping

from benchgate.model.wording import listing

_FIGURE = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?(?: (?:kg|mm|m)\b)?")


def notes_by_shape(notes: Mapping[str, Iterable[str]]) -> list[str]:
    """Each kind of note once, for its first shape. The others follow, with their own figures."""
    alike: dict[str, dict[str, str]] = {}
    for shape, own in notes.items():
        for note in own:
            alike.setdefault(_FIGURE.sub("", note), {})[shape] = note
    sentences = []
    for (first, note), *others in (kind.items() for kind in alike.values()):
        names = []
        for shape, other in others:
            pairs = zip(_FIGURE.findall(other), _FIGURE.findall(note), strict=False)
            figures = ", ".join(its for its, firsts in pairs if its != firsts)
            names.append(f"{shape} ({figures})" if figures else shape)
        sentences.append(f"{first}: {note}." + (f" Likewise {listing(names)}." if names else ""))
    return sentences
