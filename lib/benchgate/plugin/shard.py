"""`--bg-shard`: one of several disjoint parts of a suite."""

import re
import zlib
from collections.abc import Iterable
from typing import NamedTuple, Self

from benchgate.model.errors import bad_input


class Shard(NamedTuple):
    """Part `number` of `total`, counted from 1."""

    number: int
    total: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise bad_input("--bg-shard", repr(text), "a part and their number, from 1/4 to 4/4")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    def cases(self, keys: Iterable[str]) -> set[str]:
        """This part's cases. They are dealt out in turn, so each part has some of every entry."""
        return set(sorted(keys)[self.number - 1 :: self.total])

    def has_test(self, node_id: str) -> bool:
        """Whether this part runs a test that belongs to no case of the suite."""
        return zlib.crc32(node_id.encode()) % self.total == self.number - 1
