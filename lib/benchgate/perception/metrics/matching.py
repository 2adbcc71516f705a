"""Which detection goes with which object, and whether it is on it."""

from collections.abc import Sequence

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.perception.data import Box, Detection, Frame, Label, TrueBox, View
from benchgate.perception.formats.images import mask_box
from benchgate.perception.geometry.camera import Camera
from benchgate.perception.metrics.boxes import THRESHOLDS, iou
from benchgate.perception.metrics.distances import distances


def one_to_one(costs: Floats) -> list[int | None]:
    """For each row of (labels, answers), its column in the cheapest pairing."""
    if max(costs.shape) <= 1 or not costs.size:
        return [0 if costs.size else None] * len(costs)
    from scipy.optimize import linear_sum_assignment

    pairs = dict(zip(*linear_sum_assignment(np.minimum(costs, 1e12)), strict=True))
    return [pairs.get(row) for row in range(len(costs))]


def on_target(found_uv: Floats, true_uv: Floats, radius_px: float, others_uv: Floats) -> bool:
    """Whether a centre is within the radius of its label and no nearer to another's (M, 2)."""
    error_px = distances(found_uv, true_uv)
    return bool(error_px <= radius_px and (error_px <= distances(found_uv, others_uv)).all())


def match(
    found: Sequence[Detection], frame: Frame, view: View, kind: str, radius_m: float, by_box: bool
) -> dict[Label, tuple[Detection, bool]]:
    """Pair the instances of a kind with detections, and say of each pair whether it is a hit.

    Only as many detections as there are instances take part, from the first, so that the labels
    never pick the luckiest of many. With `by_box`, a box is a hit if it overlaps the true one, or
    the box of its visible part, by half.
    """
    camera, labels, main = view.camera, frame.instances(kind), view is frame.views[0]
    found = found[: len(labels)]
    others_m = [other.centre_m for other in frame.labels.values() if other.kind != kind]
    others_uv = camera.project(np.reshape(others_m, (-1, 3)))[0]
    hits, costs = np.zeros((2, len(labels), len(found)))
    for row, label in enumerate(labels):
        uv, depth_m = camera.project(label.centre_m)
        uv = label.uv if main else uv
        radius_px = radius_m * camera.f / float(depth_m)
        box = true_box(label, camera) if by_box and main else None
        for column, one in enumerate(found):
            if box and one.box:
                overlap = iou(one.box, [box, label.visible_box or box]).max()
                hits[row, column], costs[row, column] = overlap >= THRESHOLDS[0], 1 - overlap
            else:
                hits[row, column] = on_target(np.array(one.uv), uv, radius_px, others_uv)
                costs[row, column] = distances(one.uv, uv)
    columns = one_to_one(costs + 1e6 * (1 - hits))
    return {
        label: (found[column], bool(hits[row, column]))
        for row, (label, column) in enumerate(zip(labels, columns, strict=True))
        if column is not None
    }


def true_box(label: Label, camera: Camera) -> Box | None:
    """The labelled box, or else that of the labelled mask."""
    return label.box or (mask_box(label.mask, camera) if label.mask else None)


def true_boxes(frames: Sequence[Frame], kinds: Sequence[str]) -> list[list[TrueBox]] | None:
    """Each frame's truth for average precision, or None unless every label has a box or a mask."""
    truth, wanted = [], set(kinds)
    for frame in frames:
        if frame.true_boxes is not None:
            truth.append([true for true in frame.true_boxes if true.kind in wanted])
            continue
        labels = [label for kind in kinds for label in frame.instances(kind)]
        if not all(label.box or label.mask for label in labels):
            return None
        boxes = ((label.kind, true_box(label, frame.views[0].camera)) for label in labels)
        truth.append([TrueBox(kind, box) for kind, box in boxes if box])
    return truth
