"""A split's shards: TFRecord files, which are records end to end, each with two checksums."""

import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchgate.io.files import list_folder, unpacking
from benchgate.model.errors import bad_input, check_limit
from benchgate.model.wording import listing

MAX_RECORD_BYTES = 256 * 2**20

_HEADER, _FOOTER = struct.Struct("<8s4s"), 4
NUMBERED = re.compile(r"(.*)-(\d{1,5})-of-(\d{1,5})")
_SHARD = "an uncompressed shard of Scenario records"


def is_shard(path: Path) -> bool:
    return re.search(r"\.tfrecords?(-\d+-of-\d+)?$", path.name) is not None


def shards_of(root: Path, split: str) -> list[Path]:
    """A split's shards. `root` holds its folder, or is it. Numbered ones must all be there."""
    folder = root if root.name == split and not (root / split).is_dir() else root / split
    shards = list(filter(is_shard, list_folder(folder)))
    if not shards:
        raise bad_input(folder, "no shards", f"files like {split}.tfrecord-00000-of-00150")
    numbered = [match for path in shards if (match := NUMBERED.fullmatch(path.name))]
    for stem, total in sorted({(match[1], int(match[3])) for match in numbered}):
        present = {int(match[2]) for match in numbered if match[1] == stem}
        if absent := sorted(set(range(total)) - present):
            expected = f"all {total}; to score a part, give its shards names that end in .tfrecord"
            raise bad_input(folder, f"no shard {listing(absent)} of {stem}", expected)
    return shards


def checksum(data: bytes) -> bytes:
    import google_crc32c

    crc: int = google_crc32c.value(data)
    return (((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32).to_bytes(4, "little")


def record_spans(path: Path) -> list[tuple[int, int]]:
    """The offset and size of each record's content, from the headers alone."""
    spans, start = list[tuple[int, int]](), 0
    with unpacking(path, _SHARD), path.open("rb", buffering=0) as file:
        end = path.stat().st_size
        while start + _HEADER.size <= end:
            file.seek(start)
            length, check = _HEADER.unpack(file.read(_HEADER.size))
            if checksum(length) != check:
                raise bad_input(path, f"no record's header at byte {start:,}", _SHARD)
            size = int.from_bytes(length, "little")
            check_limit(path, size, MAX_RECORD_BYTES, "bytes in one record")
            spans.append((start + _HEADER.size, size))
            start += _HEADER.size + size + _FOOTER
    if start != end or not spans:
        raise bad_input(path, f"a file that is cut short at byte {end:,}", "the whole shard")
    return spans


def records(path: Path, spans: Sequence[tuple[int, int]]) -> Iterator[bytes]:
    with path.open("rb") as file:
        for start, size in spans:
            file.seek(start)
            data = file.read(size)
            if checksum(data) != file.read(_FOOTER):
                raise bad_input(path, f"a wrong checksum for the record at byte {start:,}", _SHARD)
            yield data
