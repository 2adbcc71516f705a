"""The published splits: their sequences, their sizes and the scales of the drone videos."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from benchgate.io.files import read_text
from benchgate.model.errors import bad_input

Split = Literal["train", "val", "test"]

OBSERVED_STEPS = 8
PREDICTED_STEPS = 12
SDD = "trajnet_sdd"
AVERAGE = "ETH/UCY avg"


class Published(NamedTuple):
    """A sequence's published number of scenes, of those with two agents or more, and scale."""

    scenes: int
    crowded: int
    m_per_px: float | None = None


# The scales are OpenTraj's estimates at its commit 4738cae.
PUBLISHED = {
    "biwi_eth": Published(253, 70),
    "biwi_hotel": Published(445, 301),
    "students001": Published(425, 425),
    "students003": Published(522, 522),
    "crowds_zara01": Published(705, 602),
    "crowds_zara02": Published(998, 921),
    "crowds_zara03": Published(695, 561),
    "uni_examples": Published(320, 188),
    "coupa_0": Published(238, 64, 0.027995674),
    "coupa_1": Published(182, 30, 0.023224545),
    "gates_2": Published(114, 30, 0.037272793),
    "hyang_0": Published(377, 160, 0.034749693),
    "hyang_1": Published(312, 66, 0.0453136),
    "hyang_3": Published(47, 11, 0.056642),
    "hyang_8": Published(5, 2, 0.034592381),
    "little_0": Published(37, 10, 0.028930169),
    "little_1": Published(104, 6, 0.028543144),
    "little_2": Published(36, 6, 0.028543144),
    "little_3": Published(287, 72, 0.028638926),
    "nexus_5": Published(6, 3, 0.045395745),
    "nexus_6": Published(242, 59, 0.037929168),
    "quad_0": Published(2, 2, 0.043606807),
    "quad_1": Published(2, 2, 0.042530206),
    "quad_2": Published(4, 2, 0.043338169),
    "quad_3": Published(4, 2, 0.044396842),
}

ETH_UCY = {
    "eth": ("biwi_eth",),
    "hotel": ("biwi_hotel",),
    "univ": ("students001", "students003"),
    "zara1": ("crowds_zara01",),
    "zara2": ("crowds_zara02",),
}
DATASETS = ETH_UCY | {SDD: tuple(name for name, known in PUBLISHED.items() if known.m_per_px)}

_SDD_VIDEOS = {
    "train": {
        "bookstore": (0, 1, 2, 3),
        "coupa": (3,),
        "deathCircle": (0, 1, 2, 3, 4),
        "gates": (0, 1, 3, 4, 5, 6, 7, 8),
        "hyang": (4, 5, 6, 9),
        "nexus": (0, 1, 2, 3, 4, 7, 8, 9),
    },
    "val": {"coupa": (2,), "hyang": (2, 7, 10, 11, 12, 13, 14), "nexus": (10, 11)},
}
_SDD_NAME = re.compile(r"(bookstore|coupa|deathCircle|gates|hyang|little|nexus|quad)_(\d+)")


def sequences_of(dataset: str, split: Split = "test") -> tuple[str, ...]:
    """The sequences of a published dataset's split. Any other name is a sequence of its own."""
    if split == "test" or dataset not in DATASETS:
        return DATASETS.get(dataset, (dataset,))
    if dataset == SDD:
        return tuple(f"{place}_{n}" for place, videos in _SDD_VIDEOS[split].items() for n in videos)
    others = (name for name in PUBLISHED if not is_sdd(name) and name not in ETH_UCY[dataset])
    return tuple(f"{name}_{split}" for name in others)


def is_part(sequence: str, split: Split) -> bool:
    """Whether a sequence's name already puts it in a split. Any name may be a test sequence."""
    return split == "test" or sequence.endswith(f"_{split}") or sequence in sequences_of(SDD, split)


def dataset_of(sequence: str) -> str | None:
    """The published dataset that a sequence is tested in or, for a drone video, belongs to."""
    if is_sdd(sequence):
        return SDD
    return next((name for name, members in ETH_UCY.items() if sequence in members), None)


def names_of(sequence: str) -> list[str]:
    """What a sequence's files may be called: its name, or that of a dataset that has no other."""
    return [sequence, *(name for name, members in DATASETS.items() if members == (sequence,))]


def is_sdd(name: str) -> bool:
    return name == SDD or _SDD_NAME.fullmatch(name) is not None


def eth_ucy_average(values: Mapping[str, float | None]) -> float | None:
    """The plain mean of the five datasets, if all five have a value."""
    five = [value for name in ETH_UCY if (value := values.get(name)) is not None]
    return sum(five) / len(five) if len(five) == len(ETH_UCY) else None


def read_scale(path: Path, sequence: str) -> float:
    """Metres per pixel of the sequence `<place>_<n>`, from a file laid out like OpenTraj's."""
    import yaml

    place, _, number = sequence.rpartition("_")
    expected = f"a positive number at {place}: video{number}: scale"
    text = read_text(path, 2**20)
    try:
        scale = yaml.safe_load(text)[place][f"video{number}"]["scale"]
    except (yaml.YAMLError, RecursionError, ValueError):
        raise bad_input(path, "text that is not YAML", expected) from None
    except (KeyError, TypeError):
        raise bad_input(path, f"no scale for {sequence}", expected) from None
    if type(scale) not in (int, float) or not 1e-9 < scale < 1e9:
        raise bad_input(path, f"an unusable scale for {sequence}", expected)
    return float(scale)
