"""`masks`."""

import argparse
from pathlib import Path

import numpy as np
from tabulate import tabulate

from benchgate.cli.trajectory import options
from benchgate.model.errors import bad_input
from benchgate.trajectory.categories import CATEGORIES
from benchgate.trajectory.loading import check_tracks_unit
from benchgate.trajectory.masks import labelled_windows, write_mask
from benchgate.trajectory.raw import Tracks, sequence_files


def define(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--dataset_dir",
        type=Path,
        default=options.USUAL_TRACKS,
        help="holds <dataset>/test/<sequence>.txt, or the files themselves (default: %(default)s)",
    )
    add("--result_dir", type=Path, default=options.MASKS, help="(default: %(default)s)")
    add("--frame_scale", type=int, default=1, help="multiplies the frame in a file's name")
    add("--dont_save_masks", action="store_true", help="only count")
    add("--include_other", action="store_true", help="also count agents in no interaction")
    options.add_tracks_flags(parser)
    options.add_ignored(parser, "--no_mp", action="store_true")
    options.add_ignored(parser, "--dset_names")
    options.add_ignored(parser, "--dset_types", nargs="+")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    if arguments.frame_scale < 1:
        raise bad_input("--frame_scale", str(arguments.frame_scale), "1 or more")
    unit = arguments.tracks_unit
    settings = options.settings_of(arguments, unit=unit, report_unit=unit)
    rows = []
    for sequence, path in sequence_files(arguments.dataset_dir).items():
        tracks = Tracks(path, sequence, settings.observed_steps, settings.predicted_steps)
        check_tracks_unit(tracks, settings)
        counts = np.zeros(len(CATEGORIES) + 1, dtype=int)
        for window, labels in labelled_windows(tracks, settings.units(sequence).tracks_m):
            counts += [*labels.sum(axis=0), (~labels[:, 3:].any(axis=1)).sum()]
            if not arguments.dont_save_masks:
                write_mask(arguments.result_dir, window, labels, arguments.frame_scale)
        rows.append([sequence, len(tracks), tracks.sizes.sum(), *counts])
    headings = [name.replace(" ", "\n").replace("-f", "-\nf") for name in CATEGORIES]
    headers = ["sequence", "scenes", "agents", *headings, *["other"] * arguments.include_other]
    print(tabulate([row[: len(headers)] for row in rows], headers))
    if not arguments.dont_save_masks:
        print(f"Saved in {arguments.result_dir}")
    return 0
