"""The flags that several trajectory commands share."""

import argparse
from pathlib import Path
from typing import Any, get_args

from benchgate.trajectory.datasets import Split
from benchgate.trajectory.entry import settings_of
from benchgate.trajectory.legacy.jobs import USUAL_SCALES, USUAL_TRACKS
from benchgate.trajectory.settings import Settings, Unit

EVALUATIONS = Path("results/evaluations")

# The flags that stand for suite keys: each one's key, its type or choices, and its help.
TRACKS_FLAGS = {
    "--obs_len": ("observed_steps", int, "observed steps"),
    "--pred_len": ("predicted_steps", int, "predicted steps"),
    "--tracks_unit": ("tracks_unit", Unit, "of the raw tracks (default: px on SDD)"),
    "--m_per_px": ("m_per_px", float, "the scale of your own sequence in pixels"),
    "--scales_path": ("scales", Path, "SDD scales (default: built in)"),
}
_SCORING_FLAGS = {
    "--data_split": ("split", Split, "the part of the dataset"),
    "--pedestrian_radius": ("radius_m", float, "in metres"),
    "--min_agents": ("min_agents", int, "leave out scenes with fewer agents"),
    "--stride": ("stride", int, "steps from one scene to the next"),
    "--unit": ("unit", Unit, "of the predictions (default: px on SDD)"),
    "--report_unit": ("report_unit", Unit, "of the results (default: px on SDD)"),
    "--seed": ("seed", int, "for a method that is run on the spot"),
}


def truth_value(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"found {text!r}; expected true or false")
    return text.lower() == "true"


def add_path(parser: argparse.ArgumentParser, flags: str, default: Path | str, what: str) -> None:
    text = f"{what} (default: %(default)s)"
    parser.add_argument(*flags.split(), type=Path, default=Path(default), help=text)


def add_case_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--method", required=True, help="a folder or archive of predictions, or a built-in method")
    add("--dataset", default="eth", help="a dataset or a sequence (default: %(default)s)")


def add_category_flag(parser: argparse.ArgumentParser, *aliases: str) -> None:
    how: dict[str, Any] = {"type": truth_value, "default": [False], "metavar": "true|false"}
    text = "by interaction category, overall, or both (default: false)"
    parser.add_argument("--evaluate_category", *aliases, nargs="+", help=text, **how)


def add_ignored(parser: argparse.ArgumentParser, *flags: str, **how: Any) -> None:
    parser.add_argument(*flags, help="accepted and ignored", **how)


def add_keys(parser: argparse.ArgumentParser, flags: dict[str, Any]) -> None:
    for flag, (key, kind, text) in flags.items():
        how: Any = {"choices": get_args(kind)} if get_args(kind) else {"type": kind}
        default = Settings.model_fields[key].default
        text += "" if default is None else f" (default: {default})"
        parser.add_argument(flag, dest=key, help=text, **how)


def add_prediction_flags(parser: argparse.ArgumentParser) -> None:
    add_path(parser, "--trajectories_dir", "results/trajectories", "holds each method's files")
    checking = parser.add_mutually_exclusive_group()
    usual = f"(default: {USUAL_TRACKS}, if there)"
    checking.add_argument("--tracks", type=Path, help=f"raw tracks to verify against {usual}")
    checking.add_argument("--unverified", action="store_true", help="use no raw tracks")
    add_keys(parser, _SCORING_FLAGS | TRACKS_FLAGS)


def settings_from(arguments: argparse.Namespace, **changes: Any) -> Settings:
    given = vars(arguments) | changes | {"datasets": None}  # each job is given its own
    if given["scales"] == USUAL_SCALES and not USUAL_SCALES.exists():
        given["scales"] = None  # a script may spell out the default
    return settings_of(**{k: given[k] for k in Settings.model_fields if given.get(k) is not None})
