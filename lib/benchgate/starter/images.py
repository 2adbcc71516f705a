"""Recognising labelled frames and boxes, saved detections, positions and poses, and depth maps."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from benchgate.io.files import read_bytes
from benchgate.model.errors import BenchgateError, InputError
from benchgate.perception.backends.colour import colours_in
from benchgate.perception.formats.coco import read_coco
from benchgate.perception.formats.folders import IMAGES, bare, maps_among
from benchgate.perception.formats.manifest import MAX_MANIFEST_BYTES, read_manifest
from benchgate.perception.formats.maps import MAPS, read_stored
from benchgate.perception.formats.yolo import read_predictions
from benchgate.starter.survey import Draft, Survey, nearest, trial

_TRUTH_NAMES = {"gt", "truth", "groundtruth", "ground_truth", "gt_depth", "depth_gt"}
_CUBE = {"shape": "box", "size_m": [0.03, 0.03, 0.03]}
_FRAMES_TRIED = 10
_FLOAT_MAPS = set(MAPS) - set(IMAGES)  # which need no unit, and are no pictures
# A cell of nine numbers, or a header with an object, R and t.
_POSE_ROW = re.compile(rb"[,;\t] ?([-+.\de]+ ){8}[-+.\de]+[,;\t]|obj(ect|_id).*\bR\b.*\bt(_mm?)?\b")
_GUESSED = "Check the protocol and any unit, which were taken from the maps' size. TUM's is 0.0002."


def labelled_frames(survey: Survey) -> Iterator[Draft]:
    """Entries for sets of labelled frames, and for the saved results nearest to each."""
    scenes = survey.holding(lambda path: path.name == "scene_gt.json")
    roots = [s.parents[1] for s in scenes if s.parent in survey.folders and s.parent != survey.root]
    datasets: dict[Path, dict[str, object]] = {root: {"bop": root} for root in roots}
    for path in survey.files(".json"):
        if _mentions(path, b'"gt_xyz"', b'"camera"'):
            try:
                datasets[path], drafts = _manifest(survey, path)
                yield from drafts
            except InputError as error:
                survey.remarks.append(str(error))
    boxed, used = dict(_labelled_boxes(survey, scenes)), set()
    for path, track, keys in _saved_results(survey):
        fitting = datasets | (boxed if track == "detection" else {})
        if (dataset := _labels_of(path, fitting, boxed)) is None:
            survey.leave_out(path, "saved results, but no labels for them")
        else:
            used.add(dataset)
            source = path.parent if path.name == "labels" else path.with_suffix("")
            draft = Draft(track, source, fitting[dataset] | keys)
            yield _pose_draft(draft, dataset, scenes) if track == "pose" else draft
    for path in (path for path in boxed if path not in used):
        live = {"detector": "transformers", "models.transformers": "facebook/detr-resnet-50"}
        comments = [
            'Name your model, or write detector = "recorded" and `detections`, its results.'
        ]
        yield Draft("detection", path.with_suffix(""), boxed[path] | live, comments, ready=False)
    for root in dict.fromkeys(roots):
        sensor = {"detector": "truth", "backend": "recorded", "gates.error_median_mm": {"max": 10}}
        comments = ["The dataset's own sensor, at about half a second an object."]
        yield Draft("depth", root, {"bop": root, **sensor}, comments, ready=root not in used)


def _labelled_boxes(survey: Survey, scenes: list[Path]) -> Iterator[tuple[Path, dict[str, object]]]:
    """COCO's and YOLO's files of labels, each with the keys that name it."""
    # The survey does not enter `annotations`, which in other datasets has thousands of files.
    kept = (folder / "annotations" for folder in survey.holding(lambda p: p.name == "annotations"))
    for path in (*survey.files(".json"), *(p for f in kept for p in sorted(f.glob("*.json"))[:20])):
        if path.parent in scenes or _mentions(path, b'"score"'):
            continue
        if _mentions(path, b'"images"', b'"categories"', b'"bbox"'):
            try:
                first = read_coco(path).frames[0].main.image
            except InputError as error:
                survey.remarks.append(str(error))
                continue
            tail = first.as_posix().removeprefix(path.parent.as_posix()).lstrip("/")
            images = nearest((f for f in survey.folders if (f / tail).is_file()), path)
            yield (
                path,
                {"coco": path} | ({"images": images} if images not in (None, path.parent) else {}),
            )
    for path in survey.files(".yaml", ".yml"):
        if _mentions(path, b"val:") and (_mentions(path, b"names:") or _mentions(path, b"nc:")):
            yield path, {"yolo": path}


def _saved_results(survey: Survey) -> Iterator[tuple[Path, str, dict[str, object]]]:
    """Each file or folder of saved results, with its track and its keys."""
    for path in survey.files(".json", ".csv"):
        if _mentions(path, b'"bbox"', b'"score"', b'"image_id"'):
            yield path, "detection", {"detector": "recorded", "detections": path}
        elif path.suffix.lower() == ".csv" and _holds_poses(path):
            yield path, "pose", {"poses": path}
        elif _mentions(path, b"frame", b"x_m", b"z_m"):
            yield path, "depth", {"backend": "positions", "positions": path}
    for folder, entries in survey.folders.items():
        texts = (path for path in entries if path.suffix == ".txt" and path.name != "classes.txt")
        with suppress(InputError):  # as any other text is
            if any(any(read_predictions(path, (1, 1))) for path in islice(texts, _FRAMES_TRIED)):
                yield folder, "detection", {"detector": "recorded", "detections": folder}


def _holds_poses(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(_POSE_ROW.search(file.read(4096)))
    return False


def _pose_draft(draft: Draft, dataset: Path, scenes: list[Path]) -> Draft:
    """A pose entry, without VSD if there is no depth. A manifest's shapes must be declared."""
    keys, hints = (
        dict(draft.keys),
        ["gates.ar_mssd = { min = 0.5 }", 'pick = { gripper = "panda" }'],
    )
    if dataset.is_dir():
        splits = {scene.parent.name for scene in scenes if scene.parents[1] == dataset}
        tests = {name for name in splits if name.startswith("test")}
        stated = [name for name in splits if f"-{name}".replace("_", "-") in draft.source.name]
        if len(tests) != 1 or {*stated} - tests:
            keys["split"] = max(stated or tests or splits)
        has_depth = any(dataset.glob(f"{keys.get('split') or max(tests)}/*/depth"))
        comments = []
    else:
        read = read_manifest(dataset)
        keys.pop("prompt", None)
        keys |= {"objects": dict.fromkeys(read.kinds, _CUBE)} if read.kinds else {"object": _CUBE}
        has_depth = all(frame.true_depth or frame.sensor_depth for frame in read.frames)
        comments = ["To score poses, declare each true shape or mesh and uncomment."]
    if not has_depth:
        keys["errors"] = ["mssd", "mspd", "add"]
        comments.append("There is no depth, which VSD and so BOP's AR need.")
    return Draft("pose", draft.source, keys, comments, hints, ready=dataset.is_dir())


def _labels_of(results: Path, sets: Collection[Path], boxed: dict[Path, Any]) -> Path | None:
    """The nearest set. Of several of boxes, such as train and val, one that the results are of."""
    sets = [path for path in sets if f"_{path.name}-" in results.name] or sets  # as BOP names them
    if len(boxed.keys() & sets) > 1:
        keys = {"detector": "recorded", "detections": results}
        tried = {path: trial("detection", boxed[path] | keys) for path in boxed}
        sets = [path for path in sets if not isinstance(tried.get(path), BenchgateError)] or sets
    return nearest(sets, results)


def depth_maps(survey: Survey) -> Iterator[Draft]:
    """Entries for the folders of maps that lie beside a folder of true ones."""
    for truth in (f for f in survey.folders if f.name.lower() in _TRUTH_NAMES and f != survey.root):
        if (true := _first_map(survey, truth)) is None:
            continue
        protocol, unit_m = "none", 0.001
        if true.shape == (480, 640):
            protocol = "nyu"
        elif 370 <= true.shape[0] <= 376 and 1220 <= true.shape[1] <= 1242:
            protocol, unit_m = "kitti", 1 / 256
        for maps in (f for f in survey.folders[truth.parent] if f != truth and f in survey.folders):
            if (predicted := _first_map(survey, maps)) is not None:
                keys: dict[str, object] = {"protocol": protocol, "truth": truth}
                keys |= {"truth_unit_m": unit_m} if _is_whole(true) else {}
                keys |= {"backend": "recorded", "maps": maps}
                kind, comment = _kind(predicted, true, unit_m)
                source = maps.with_name(f"{truth.parent.name}_{maps.name}")
                comments = [_GUESSED, comment]
                yield Draft(
                    "depth_map", source, keys | kind, comments, ["gates.abs_rel = { max = 0.1 }"]
                )


def _kind(predicted: np.ndarray, true: np.ndarray, unit_m: float) -> tuple[dict[str, object], str]:
    """The keys and a comment for what a map holds, judged only by whether it rises with depth."""
    rows, columns = np.nonzero(np.isfinite(true) & (true > 0))
    height, width = np.divide(predicted.shape, true.shape)
    values = predicted[(rows * height).astype(int), (columns * width).astype(int)].astype(float)
    kept = np.isfinite(values)
    if kept.sum() > 1 and np.cov(values[kept], true[rows, columns][kept])[0, 1] < 0:
        keys: dict[str, object] = {"depth_kind": "relative", "align": "scale_shift_inverse"}
        return keys, "These values fall with depth, so they are taken as relative inverse depth."
    comment = 'For maps that are right only up to scale, add align = "median".'
    return ({"map_unit_m": unit_m} if _is_whole(predicted) else {}), comment


def _is_whole(values: np.ndarray) -> bool:
    return values.dtype.kind in "iu"


def _first_map(survey: Survey, folder: Path) -> np.ndarray | None:
    files = [path for path in survey.files(*MAPS) if path.is_relative_to(folder)]
    for path in maps_among(files[:_FRAMES_TRIED]):
        with suppress(InputError):
            return read_stored(path)
    return None


def _manifest(survey: Survey, path: Path) -> tuple[dict[str, object], list[Draft]]:
    """The keys that name this manifest's objects, and the entries that need no saved result."""
    dataset = read_manifest(path)
    prompts, named = dataset.kinds, path.parent if path.stem == "manifest" else path.with_suffix("")
    base: dict[str, object] = {"manifest": path} | ({} if prompts else {"prompt": survey.prompt})
    by_colour = all(map(colours_in, prompts.values() or [survey.prompt]))
    keys = base | {"detector": "hsv" if by_colour else "owlvit"}
    if prompts:
        some = keys | {"frames": list(range(min(_FRAMES_TRIED, len(dataset.frames))))}
        lost = [name for name in prompts if by_colour and not _finds(some | {"objects": [name]})]
        found = [name for name in prompts if name not in lost]
        comments = [f"Colour alone does not find {json.dumps(lost)}."] if lost else []
        drafts = [Draft("detection", named, keys | {"objects": found}, comments, ready=bool(found))]
        keys["objects"] = {next(iter(prompts)): _CUBE}
    else:
        comments = ["The manifest does not name its object, so check the prompt."]
        hints = ["gates.detection_rate = { min = 0.95 }"]
        drafts = [Draft("detection", named, dict(keys), comments, hints)]
        keys["object"] = _CUBE
    comments = [
        "To score depth, declare the true size and uncomment. The limit is 2 mm by default."
    ]
    drafts.append(Draft("depth", named, keys | {"backend": "plane"}, comments, ready=False))
    stems = [frame.main.image.stem for frame in dataset.frames]
    for maps in survey.holding(lambda file: file.suffix in _FLOAT_MAPS):
        present = {bare(file.stem) for file in survey.folders[maps] if file.suffix in _FLOAT_MAPS}
        if not (have := [index for index, stem in enumerate(stems) if bare(stem) in present]):
            continue
        only = {"frames": have} if len(have) < len(stems) else {}
        recorded = {**keys, "backend": "recorded", "maps": maps, **only}
        drafts.append(Draft("depth", maps, recorded, comments, ready=False))
    return base, drafts


def _finds(keys: dict[str, object]) -> bool:
    measured = trial("detection", keys)
    return (
        not isinstance(measured, BenchgateError) and measured.metrics["detection_rate"].value > 0.5
    )


def _mentions(path: Path, *words: bytes) -> bool:
    with suppress(InputError):
        content = read_bytes(path, MAX_MANIFEST_BYTES * 2)  # or results for all of COCO
        return all(word in content for word in words)
    return False
