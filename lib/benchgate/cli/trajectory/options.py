"""The flags that several trajectory commands share."""

import argparse
from pathlib import Path
from typing import Any

from benchgate.trajectory.entry import Settings
from benchgate.trajectory.legacy.jobs import USUAL_SCALES, USUAL_TRACKS

EVALUATIONS = Path("results/evaluations")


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


def add_tracks_flags(parser: argparse.ArgumentParser) -> None:
    """Each is stored under the name of its suite key."""
    add = parser.add_argument
    add("--obs_len", dest="observed_steps", type=int, help="observed steps (default: 8)")
    add("--pred_len", dest="predicted_steps", type=int, help="predicted steps (default: 12)")
    add("--tracks_unit", choices=("m", "px"), help="of the raw tracks (default: px on SDD)")
    add("--m_per_px", type=float, help="the scale of your own sequence in pixels")
    add("--scales_path", dest="scales", type=Path, help="SDD scales (default: built in)")


def add_prediction_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_path(parser, "--trajectories_dir", "results/trajectories", "holds each method's files")
    checking = parser.add_mutually_exclusive_group()
    usual = f"(default: {USUAL_TRACKS}, if there)"
    checking.add_argument("--tracks", type=Path, help=f"raw tracks to verify against {usual}")
    checking.add_argument("--unverified", action="store_true", help="use no raw tracks")
    add("--data_split", dest="split", choices=("train", "val", "test"), help="(default: test)")
    add("--pedestrian_radius", dest="radius_m", type=float, help="in metres (default: 0.1)")
    add("--min_agents", type=int, help="leave out scenes with fewer agents (default: 1)")
    add("--stride", type=int, help="steps from one scene to the next (default: 1)")
    add("--unit", choices=("m", "px"), help="of the predictions (default: px on SDD)")
    add("--report_unit", choices=("m", "px"), help="of the results (default: px on SDD)")
    add("--seed", type=int, help="for a method that is run on the spot (default: 0)")
    add_tracks_flags(parser)


def settings_of(arguments: argparse.Namespace, **changes: Any) -> Settings:
    given = vars(arguments) | changes
    if given["scales"] == USUAL_SCALES and not USUAL_SCALES.exists():
        given["scales"] = None  # a script may spell out the default
    return Settings.of(**{k: given[k] for k in Settings.model_fields if given.get(k) is not None})
