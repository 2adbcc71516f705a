"""Recognising labelled frames, BOP datasets, saved detections and positions, and depth maps."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchgate.io.files import read_bytes
from benchgate.model.errors import BenchgateError, InputError
from benchgate.perception.backends.colour import colours_in
from benchgate.perception.formats.folders import MAPS
from benchgate.perception.formats.images import read_stored
from benchgate.perception.formats.manifest import MAX_MANIFEST_BYTES, read_manifest
from benchgate.starter.survey import Draft, Survey, nearest, trial

_TRUTH_NAMES = {"gt", "truth", "groundtruth", "ground_truth", "gt_depth", "depth_gt"}
_CUBE = {"shape": "box", "size_m": [0.03, 0.03, 0.03]}
_FRAMES_TRIED = 10


def labelled_frames(survey: Survey) -> Iterator[Draft]:
    """Entries for manifests and BOP datasets, and for the saved results nearest to each."""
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
    used = set()
    for path in survey.files(".json", ".csv"):
        if _mentions(path, b'"bbox"', b'"score"', b'"image_id"'):
            track, keys = "detection", {"detector": "recorded", "detections": path}
        elif _mentions(path, b"frame", b"x_m", b"z_m") or _mentions(path, b"im_id,obj_id,score"):
            track, keys = "depth", {"backend": "positions", "positions": path}
        else:
            continue
        if (dataset := nearest(datasets, path)) is None:
            survey.leave_out(path, "saved results, but no manifest or BOP dataset for them")
        else:
            used.add(dataset)
            yield Draft(track, path.with_suffix(""), datasets[dataset] | keys)
    for root in dict.fromkeys(roots):
        sensor = {"detector": "truth", "backend": "recorded", "gates.error_median_mm": {"max": 10}}
        comments = ["The dataset's own sensor, at about half a second an object."]
        yield Draft("depth", root, {"bop": root, **sensor}, comments, ready=root not in used)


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
                keys |= {"truth_unit_m": unit_m} if protocol == "none" and _is_whole(true) else {}
                keys |= {"backend": "recorded", "maps": maps}
                kind, comment = _kind(predicted, true, unit_m)
                source = maps.with_name(f"{truth.parent.name}_{maps.name}")
                comments = ["Check the protocol, which was taken from the maps' size.", comment]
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
    for path in survey.files(*MAPS):
        if path.is_relative_to(folder):
            with suppress(InputError):
                return read_stored(path)
            break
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
    stems = [frame.views[0].image.stem for frame in dataset.frames]
    for maps in survey.holding(lambda file: file.suffix == ".npy" and file.stem in stems):
        have = [index for index, stem in enumerate(stems) if (maps / f"{stem}.npy").exists()]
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
        content = read_bytes(path, MAX_MANIFEST_BYTES)
        return all(word in content for word in words)
    return False
