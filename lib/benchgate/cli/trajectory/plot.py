"""`plot`."""

import argparse
from pathlib import Path

from benchgate.cli.trajectory import options
from benchgate.io.files import replacing
from benchgate.model.errors import bad_input
from benchgate.trajectory.evaluation import Evaluator
from benchgate.trajectory.exhibits import picture
from benchgate.trajectory.jobs import Job

_FORMATS = (".png", ".pdf", ".svg")


def define(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--method", required=True, help="a folder or archive of predictions, or a built-in method")
    add("--dataset", default="eth", help="a dataset or a sequence (default: %(default)s)")
    add("--scene", help="like 870 or biwi_eth/870 (default: the one with the highest min JADE)")
    add("--num_samples_to_eval", "-ns", dest="samples", type=int, help="(default: up to 20)")
    add("--output", "-o", type=Path, default=Path("scene.png"), help="(default: %(default)s)")
    options.add_prediction_flags(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    output, dataset = arguments.output, arguments.dataset
    if output.suffix.lower() not in _FORMATS:
        raise bad_input(output, f"the suffix {output.suffix!r}", ", ".join(_FORMATS))
    job = Job(
        arguments.method,
        arguments.trajectories_dir,
        [dataset],
        options.settings_of(arguments),
        **options.usual_places(arguments),
    )
    settings = job.settings_for(dataset)
    evaluator = Evaluator(settings, wanted=(), shown=arguments.scene)
    with job.opened() as predictions:
        scene = job.evaluate(evaluator, predictions, dataset).shown
    with replacing(output) as file:
        picture(scene, settings).savefig(file, format=output.suffix[1:].lower(), dpi=160)
    print(f"Scene {scene.id} is drawn in {output}")
    return 0
