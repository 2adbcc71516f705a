"""What the reports show beside the numbers: distributions, overlays and quoted figures."""

import io
from collections.abc import Mapping, Sequence
from contextlib import suppress
from heapq import nlargest

import numpy as np
from PIL import Image, ImageDraw

from benchgate.model.arrays import Floats
from benchgate.model.errors import InputError
from benchgate.model.figures import Cell, Curve, Picture, Table
from benchgate.model.track import Row
from benchgate.perception.backends.maps import DepthMaps
from benchgate.perception.data import (
    Detection,
    Detections,
    Estimates,
    Frames,
    Label,
    Photo,
    Rgb,
    ScoredBox,
    TrueBox,
    View,
)
from benchgate.perception.formats.images import read_frame
from benchgate.perception.metrics.boxes import Ranking
from benchgate.perception.metrics.specs import DETECTION_METRICS

_SO101 = {"6ee8ca0940b2a0eaf50884350f35d743", "cc57a16d6d8e1706036f7e5c007d14fc"}
PANEL_PX = 256
_CURVE_POINTS = 200
_NEAR_TO_FAR = np.array([(253, 231, 37), (53, 183, 121), (49, 104, 142), (68, 1, 84)])

_EARLIER, _UNCORRECTED = "an earlier, unpublished harness", "SO-101 frames, uncorrected"
# From Yunsmn/RoboticsPerceptionTest, as text so that they keep the digits it gives.
_QUOTED: list[list[str | float | None]] = [
    ["HSV + plane", "2.0", "85%", _EARLIER],
    ["FastSAM + plane", "1.7", "68%", _EARLIER],
    ["FastSAM + Depth Anything V2, affine", "12", "53%", _EARLIER],
    ["Three-camera triangulation", "1.1", None, _EARLIER],
    ["Depth Pro, raw", "603.0", None, _UNCORRECTED],
    ["Depth Pro, floor anchor", "11.2", None, _UNCORRECTED],
    ["UniDepthV2, raw", "1626.1", None, _UNCORRECTED],
    ["UniDepthV2, base anchor", "14.6", None, _UNCORRECTED],
]

LABELS = {
    "priors": "What the method was told beside the image, such as the object's colour or size.",
    "frames": "The public frames that the row was scored on, where they are recognised.",
    "SO-101": "The rendered frames of Yunsmn/RoboticsPerceptionTest.",
    "object": "A class of the labels, or the number of a BOP object.",
    "true boxes": "How many labelled boxes there are to find, without crowds and ignored ones.",
    "quoted pipeline": "A detector and a source of depth, as RoboticsPerceptionTest names them.",
    "median mm": "The median distance from the true centre that it reports.",
    "picks reported": "The share of picks that it reports as having succeeded.",
    "measured on": "Where its figure comes from.",
    _EARLIER: "Other frames and code than the published ones, so the figure cannot be checked.",
    _UNCORRECTED: "The published frames, scored as `uncorrected_error_median_mm` is.",
}


def quoted(rows: Sequence[Row]) -> list[Table]:
    """A table of RoboticsPerceptionTest's own figures, if any row is on its frames."""
    on_so101 = any(row.labels.get("frames") == "SO-101" for row in rows)
    title = "Quoted from Yunsmn/RoboticsPerceptionTest, not measured here"
    columns = ["quoted pipeline", "median mm", "picks reported", "measured on"]
    return [Table(title=title, columns=columns, rows=_QUOTED)] if on_so101 else []


def source_label(frames: Frames) -> dict[str, str]:
    """The label that names the SO-101 frames, which are known by their centres wherever kept."""
    return {"frames": "SO-101"} if frames.dataset.fingerprint in _SO101 else {}


def precision_by_object(ranked: Mapping[str, Ranking]) -> list[Table]:
    rows: list[list[Cell]] = []
    for kind in sorted(ranked, key=lambda kind: kind.zfill(9) if kind.isdecimal() else kind):
        ap = ranked[kind].average_precision()
        rows.append([kind, ap.mean(), ap[0], ap[5], len(ranked[kind].wanted)])
    scores = (DETECTION_METRICS[name].heading for name in ("ap", "ap50", "ap75"))
    table = Table(title="AP by object", columns=["object", *scores, "true boxes"], rows=rows)
    return [table] if len(rows) > 1 else []


def distribution(title: str, errors: Floats, unit: str, mark: float | None = None) -> Curve:
    """The curve of the share of all frames within each error. With misses it never reaches 1."""
    ordered = np.sort(errors[np.isfinite(errors)])
    ranks = np.unique(np.linspace(0, len(ordered) - 1, min(len(ordered), _CURVE_POINTS)).round())
    return Curve(
        title=title,
        x_label=f"error ({unit})",
        y_label="share of frames",
        x=np.maximum(ordered[ranks.astype(int)], 0.01).tolist(),
        y=((ranks + 1) / len(errors)).tolist(),
        x_mark=mark,
        x_mark_label=None if mark is None else "grasp basin",
        log_x=True,
    )


def draw(
    frames: Frames,
    found: Detections,
    errors: Floats,
    estimates: Estimates | None,
    maps: DepthMaps | None,
    ids: Sequence[str],
) -> list[Picture]:
    """Close-ups of the items named, or of the two worst."""
    worst = np.argsort(-errors, kind="stable")[:2].tolist()
    pictures = []
    for index in [frames.ids.index(item) for item in ids[:3]] or worst:
        item, unit = frames.ids[index], "mm" if estimates else "px"
        (depth,) = maps.read([index]) if maps else [None]
        png, legend = _overlay(
            frames.frames[index].views[0],
            frames.labels[index],
            found.found[index][0],
            estimates.fitted_m[index] if estimates else np.full(3, np.nan),
            None if depth is None else depth.values * (-1 if depth.relative else 1),
        )
        outcome = f"{errors[index]:.2f} {unit} off" if np.isfinite(errors[index]) else "missed"
        pictures.append(Picture.of(f"{item}: {outcome} ({legend})", png, item))
    return pictures


def _overlay(
    view: View, label: Label, detection: Detection | None, estimate_m: Floats, depth: Floats | None
) -> tuple[bytes, str]:
    """A PNG of the label and the detection on the image and on the map, and its legend."""
    camera = view.camera
    size = np.array(camera.shape[::-1])
    marks = [label.uv, *([detection.uv] if detection else [])]
    if detection and detection.box:
        marks += list(np.reshape(detection.box, (2, 2)))
    spots = np.clip(np.array(marks), 0, size)
    side = int(min(max(1.5 * np.ptp(spots, axis=0).max(), size.min() / 7.5), size.min()))
    corner = np.clip((spots.min(axis=0) + spots.max(axis=0) - side) // 2, 0, size - side)
    left, top = corner.astype(int)
    window = np.s_[top : top + side, left : left + side]
    layers = [read_frame(view.image, camera.shape)[window]]
    layers += [] if depth is None else [_coloured(depth[window])]

    def placed(uv: Sequence[float] | Floats) -> Floats:
        spot: Floats = np.clip((np.asarray(uv) - corner) * PANEL_PX / side, -50, PANEL_PX + 50)
        return spot

    legend = ["white +: label", *(["cyan: detection"] if detection else [])]
    estimate_uv = camera.project(estimate_m)[0]
    arms = [(label.uv, arm, "white") for arm in ((10, 0), (0, 10))]
    if np.isfinite(estimate_uv).all():
        arms += [(estimate_uv, arm, "orange") for arm in ((7, 7), (7, -7))]
        legend.append("orange ×: estimated centre")
    legend += [] if depth is None else ["right: depth, yellow is near and black a hole"]
    sheet = Image.new("RGB", (PANEL_PX * len(layers), PANEL_PX))
    for index, layer in enumerate(layers):
        panel = Image.fromarray(layer).resize((PANEL_PX, PANEL_PX), Image.Resampling.NEAREST)
        pen = ImageDraw.Draw(panel)
        if detection:
            u, v = placed(detection.uv)
            pen.ellipse((u - 5, v - 5, u + 5, v + 5), outline="cyan", width=2)
        if detection and detection.box:
            low, high = np.sort([placed(detection.box[:2]), placed(detection.box[2:])], axis=0)
            pen.rectangle((*low, *high), outline="cyan")
        for uv, arm, colour in arms:
            pen.line((*(placed(uv) - arm), *(placed(uv) + arm)), fill=colour, width=2)
        sheet.paste(panel, (index * PANEL_PX, 0))
    return small_png(sheet), "; ".join(legend)


def draw_boxes(
    frames: Frames, found: Detections, ranked: Mapping[str, Ranking], ids: Sequence[str]
) -> list[Picture]:
    """The images named, or the two with the most missed boxes. An absent image is left blank."""
    missed = np.sum([ranking.missed(len(frames.ids)) for ranking in ranked.values()], axis=0)
    worst = np.argsort(-missed, kind="stable")[:2].tolist()
    pictures = []
    for index in [frames.ids.index(item) for item in ids[:3]] or worst:
        frame = frames.searched[index]
        true = [one for one in frame.true_boxes or () if one.kind in frames.kinds]
        own = [one for one in found.boxes or () if one.frame == index]
        best = nlargest(len(true) or 1, own, key=lambda one: one.score)
        marks = [(one, "silver" if one.ignored else "white") for one in true]
        png = _with_boxes(frame.main, [*marks, *((one, "cyan") for one in best)])
        legend = "white: labels; grey: crowds; cyan: as many of the surest detections"
        caption = f"{frame.id}: {missed[index]} not found at IoU 0.5 ({legend})"
        pictures.append(Picture.of(caption, png, frame.id))
    return pictures


def _with_boxes(photo: View | Photo, marks: Sequence[tuple[TrueBox | ScoredBox, str]]) -> bytes:
    height, width = photo.shape or (480, 640)
    scale = 2 * PANEL_PX / max(height, width)
    size = (max(1, round(scale * width)), max(1, round(scale * height)))
    panel = Image.new("RGB", size, "#333")
    with suppress(InputError):
        if photo.shape:
            panel = Image.fromarray(read_frame(photo.image, photo.shape)).resize(size)
    pen = ImageDraw.Draw(panel)
    for one, colour in marks:
        low, high = np.sort(np.clip(scale * np.reshape(one.box, (2, 2)), 0, size), axis=0)
        pen.rectangle((*low, *high), outline=colour)
        corner = (low[0] + 2, high[1] - 12 if isinstance(one, ScoredBox) else low[1])
        pen.text(corner, one.kind[:40], fill=colour)
    return small_png(panel)


def side_by_side(true_m: Floats, depth_m: Floats) -> bytes:
    """A PNG of the truth and a prediction, in one scale of colours."""
    step = max(1, round(true_m.shape[1] / PANEL_PX))
    true_m, depth_m = true_m[::step, ::step], depth_m[::step, ::step]
    known_m = true_m[np.isfinite(true_m)]
    ends_m = (known_m.min(), known_m.max()) if len(known_m) else (None, np.inf)
    return small_png(Image.fromarray(_coloured(np.hstack([true_m, np.clip(depth_m, *ends_m)]))))


def small_png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.quantize(method=Image.Quantize.FASTOCTREE).save(buffer, format="png")
    return buffer.getvalue()


def _coloured(depth_m: Floats) -> Rgb:
    valid = np.isfinite(depth_m)
    picture = np.zeros((*depth_m.shape, 3), dtype=np.uint8)
    if valid.any():
        stops = np.linspace(depth_m[valid].min(), depth_m[valid].max(), len(_NEAR_TO_FAR))
        channels = [np.interp(depth_m[valid], stops, channel) for channel in _NEAR_TO_FAR.T]
        picture[valid] = np.column_stack(channels)
    return picture
