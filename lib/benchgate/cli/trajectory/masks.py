"""`masks`: label the agents of raw tracks by interaction category."""

import argparse

import numpy as np
from tabulate import tabulate

from benchgate.cli.trajectory import options
from benchgate.model.errors import bad_input
from benchgate.trajectory.data import reuse_freed_memory
from benchgate.trajectory.formats.raw_tracks.files import sequence_files
from benchgate.trajectory.formats.raw_tracks.recording import read_tracks
from benchgate.trajectory.legacy.jobs import USUAL_MASKS, USUAL_TRACKS
from benchgate.trajectory.legacy.masks import write_masks
from benchgate.trajectory.metrics.categories import CATEGORIES, categories_of
from benchgate.trajectory.sources.recordings import check_tracks_unit


def define(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    layout = "holds <dataset>/test/<sequence>.txt, or the files themselves"
    options.add_path(parser, "--dataset_dir", USUAL_TRACKS, layout)
    options.add_path(parser, "--result_dir", USUAL_MASKS, "for the masks")
    add("--frame_scale", type=int, default=1, help="multiplies the frame in a file's name")
    add("--dont_save_masks", action="store_true", help="only count")
    add("--include_other", action="store_true", help="also count agents in no interaction")
    options.add_keys(parser, options.TRACKS_FLAGS)
    options.add_ignored(parser, "--no_mp", action="store_true")
    options.add_ignored(parser, "--dset_names")
    options.add_ignored(parser, "--dset_types", nargs="+")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    if arguments.frame_scale < 1:
        raise bad_input("--frame_scale", str(arguments.frame_scale), "1 or more")
    unit = arguments.tracks_unit
    settings = options.settings_from(arguments, unit=unit, report_unit=unit)
    rows = []
    reuse_freed_memory()
    for sequence, path in sequence_files(arguments.dataset_dir).items():
        tracks = read_tracks(path, sequence, settings)
        check_tracks_unit(tracks, settings)
        counts = np.zeros(len(CATEGORIES) + 1, dtype=int)
        for scenes in tracks.scenes(m_per_unit=settings.units(sequence).tracks_m):
            labels = np.asarray(categories_of(scenes))
            counts += [*labels.sum(axis=0), (~labels[:, 3:].any(axis=1)).sum()]
            if not arguments.dont_save_masks:
                write_masks(arguments.result_dir, scenes, labels, arguments.frame_scale)
        rows.append([sequence, len(tracks), tracks.sizes.sum(), *counts])
    headings = [name.replace(" ", "\n").replace("-f", "-\nf") for name in CATEGORIES]
    headers = ["sequence", "scenes", "agents", *headings]
    if arguments.include_other:
        headers.append("other")
    print(tabulate([row[: len(headers)] for row in rows], headers))
    if not arguments.dont_save_masks:
        print(f"Saved in {arguments.result_dir}")
    return 0
