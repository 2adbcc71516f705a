"""`plot`: draw one scene."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchgate.cli.trajectory import options
from benchgate.io.files import replacing
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing
from benchgate.runtime.progress import Progress
from benchgate.trajectory.evaluation import evaluate_scenes
from benchgate.trajectory.figures import draw_scene
from benchgate.trajectory.legacy.jobs import Job

_FORMATS = (".png", ".pdf", ".svg")


def define(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    options.add_case_flags(parser)
    add("--scene", help="like 870 or biwi_eth/870 (default: the one with the highest min JADE)")
    add("--num_samples_to_eval", "-ns", dest="samples", type=int, help="(default: up to 20)")
    options.add_path(parser, "--output -o", "scene.png", "the picture")
    options.add_prediction_flags(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    output, dataset = arguments.output, arguments.dataset
    if output.suffix.lower() not in _FORMATS:
        raise bad_input(output, f"the suffix {output.suffix!r}", ", ".join(_FORMATS))
    settings, folder = options.settings_from(arguments), arguments.trajectories_dir
    job = Job(arguments.method, folder, [dataset], settings, unverified=arguments.unverified)
    with TemporaryDirectory() as spare:
        scenes = job.scenes(job.predictions(), dataset, Progress()).keep(Path(spare))
        evaluation = evaluate_scenes(scenes, wanted=(), groups=lambda scenes: {})
        name = arguments.scene or evaluation.shown.id
        scene = next((one for one in scenes if f"/{one.id}".endswith(f"/{name}")), None)
    if scene is None:
        raise bad_input(dataset, f"no scene {name}", f"one of {listing(evaluation.scene_ids)}")
    figure = draw_scene(scene, settings.radius_m, evaluation.unit, scene.id)
    with replacing(output) as file:
        figure.savefig(file, format=output.suffix[1:].lower(), dpi=160)
    print(f"Scene {scene.id} is drawn in {output}")
    return 0
