import json
import shutil
import sysconfig
import textwrap
import venv
from pathlib import Path

import numpy as np
import pytest

from benchgate.perception import Camera, Solid, ideal_depth
from benchgate.perception.formats.manifest import read_manifest
from benchgate.perception.track import DEPTH, DETECTION
from benchgate.runtime.cache import Cache
from benchgate.runtime.context import Context


@pytest.fixture(scope="session")
def camera():
    return Camera.orbit()


@pytest.fixture(scope="session")
def cube():
    return Solid("box", (0.03, 0.03, 0.03))


@pytest.fixture(scope="session")
def cubes(sample):
    """Nine rendered frames; in the last the cube is raised."""
    return sample / "perception" / "cube"


@pytest.fixture
def copied(cubes, tmp_path):
    """A copy of them to tamper with."""
    return shutil.copytree(cubes, tmp_path / "données de test")


@pytest.fixture(scope="session")
def edit():
    """Change a manifest in place, with a function of its parsed JSON."""

    def edit(folder, change):
        path = folder / "manifest.json"
        document = json.loads(path.read_text())
        change(document)
        path.write_text(json.dumps(document))
        return path

    return edit


@pytest.fixture
def context(tmp_path):
    return Context(cache=Cache(tmp_path / "cache"), run_cache=Cache(tmp_path / "run"))


@pytest.fixture
def case(cubes, tmp_path):
    """The one case of an entry on the sample. A key set to None is left out."""

    def case(track=DEPTH, **keys):
        table = {"manifest": cubes / "manifest.json", "prompt": "red cube", "detector": "hsv"}
        if track is DEPTH:
            table["object"] = {"shape": "box", "size_m": 0.03}
        table = {key: value for key, value in (table | keys).items() if value is not None}
        (only,) = track.expand(
            "it", track.entry.model_validate(table, context={"folder": tmp_path})
        )
        return only

    return case


@pytest.fixture
def depth(case, context):
    return lambda **keys: DEPTH.measure(case(DEPTH, **keys), context)


@pytest.fixture
def detection(case, context):
    return lambda **keys: DETECTION.measure(case(DETECTION, **keys), context)


@pytest.fixture
def loaded(case, context):
    """The values of the depth track's data fixtures: frames, maps and estimates."""

    def loaded(context=context, **keys):
        values = []
        for step in DEPTH.steps[:-1]:
            values.append(step(case(**keys), context, *values))
        return values

    return loaded


@pytest.fixture
def module(tmp_path):
    """Write a user's module beside the suite."""

    def module(source, name="mine"):
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(source))

    return module


@pytest.fixture
def other_environment(tmp_path):
    """Make `env/bin/python`, which has numpy alone. Gives the folder of its packages."""
    venv.create(tmp_path / "env", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": tmp_path / "env"}))
    for folder in Path(np.__file__).parents[1].glob("numpy*"):
        (packages / folder.name).symlink_to(folder)
    return packages


@pytest.fixture
def record(cubes, cube, tmp_path):
    """Save `change(ideal map, frame number)` for each frame; gives the keys that score them."""

    def record(change=lambda depth_m, number: depth_m, manifest=cubes / "manifest.json"):
        parsed, folder = read_manifest(manifest), tmp_path / "maps"
        folder.mkdir(exist_ok=True)
        for number, frame in enumerate(parsed.frames):
            label = frame.labels[None]
            exact_m = ideal_depth(frame.views[0].camera, cube, label.centre_m, label.yaw_deg)
            np.save(folder / f"{frame.id}.npy", change(exact_m, number))
        return {"manifest": manifest, "backend": "recorded", "maps": folder}

    return record


@pytest.fixture(scope="session")
def so101(data):
    return data / "so101" / "data" / "manifest.json"


@pytest.fixture(scope="session")
def reference(expected):
    checks = json.loads((expected / "perception" / "expected.json").read_text())["checks"]
    return {name: check["values"] for name, check in checks.items()}


def _drawn(rng, images, most):
    """True and found boxes of three classes. A coarse grid makes equal overlaps and scores."""
    step, truth, found = rng.choice([4, 1, 1e-6]), [], []
    for image in images:
        for kind in (1, 2, 3):
            row = {"image_id": image, "category_id": kind}
            boxes = (rng.uniform(8, 40, (rng.integers(most + 1), 4)) / step).round() * step
            truth += [row | {"bbox": box} for box in boxes.tolist()]
            for _ in range(rng.choice([0, 1, 3, 8, 130], p=[0.2, 0.3, 0.3, 0.17, 0.03])):
                near = rng.choice([*boxes, rng.uniform(8, 40, 4)])
                box = np.abs(rng.normal(near, rng.choice([0, 1, 4])) / step).round() * step
                score = round(rng.random(), 1 if step > 0.1 else 9)
                found.append(row | {"bbox": box.tolist(), "score": score})
    return truth, [found[place] for place in rng.permutation(len(found))]


def _cocos(images, truth, found, classes=(1, 2, 3)):
    """pycocotools' AP by class and threshold. It ignores a true box whose area is out of range."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    known = COCO()
    known.dataset = {
        "images": [{"id": image} for image in images],
        "categories": [{"id": kind} for kind in classes],
        "annotations": [
            {"iscrowd": 0} | row | {"id": place, "area": 1e11 if row.get("ignored") else 1}
            for place, row in enumerate(truth, 1)
        ],
    }
    known.createIndex()
    scorer = COCOeval(known, known.loadRes([*map(dict, found)]), "bbox")
    scorer.params.areaRng, scorer.params.maxDets = [[0, 1e10]], [100]
    scorer.evaluate()
    scorer.accumulate()
    by_kind = scorer.eval["precision"][..., 0, 0].mean(axis=1).T
    return {str(kind): row for kind, row in zip(classes, by_kind, strict=True) if row[0] >= 0}


@pytest.fixture(scope="session")
def drawn():
    return _drawn


@pytest.fixture(scope="session")
def cocos():
    return _cocos


@pytest.fixture
def boxes(detection):
    """Measure an entry on labels that have no camera. Its detector is `recorded` by default."""
    return lambda **keys: detection(
        **{"manifest": None, "prompt": None, "detector": "recorded"} | keys
    )
