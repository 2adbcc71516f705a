"""`benchgate cache`: show or clear the cache."""

import argparse
from collections.abc import Sequence

from tabulate import tabulate

from benchgate.runtime.cache import Cache, default_folder, limit_bytes


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="benchgate cache",
        description="Show or clear the cache. BENCHGATE_CACHE places it, and "
        "BENCHGATE_CACHE_GB limits it.",
    )
    parser.add_argument("action", nargs="?", choices=("show", "clear"), default="show")
    action = parser.parse_args(argv).action
    cache = Cache(default_folder())
    contents = cache.contents()
    print(f"Cache: {cache.folder}, limited to {limit_bytes() / 1e9:g} GB")
    if action == "clear":
        cache.clear()
        print(f"Removed {sum(entries for entries, _ in contents.values()):,} entries.")
    elif contents:
        rows = [(kind, entries, size / 1e6) for kind, (entries, size) in contents.items()]
        print(tabulate(rows, ("kind", "entries", "size (MB)"), floatfmt=".1f", intfmt=","))
    else:
        print("It is empty.")
    return 0
