"""What the reports show beside the numbers: distributions, overlays and quoted figures."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw

from benchgate.model.arrays import Floats
from benchgate.model.figures import Cell, Curve, Picture, Table
from benchgate.model.track import Row
from benchgate.perception.backends.maps import DepthMaps
from benchgate.perception.data import Detection, Detections, Estimates, Frames, Label, Rgb, View
from benchgate.perception.formats.images import read_frame
from benchgate.perception.metrics.boxes import Ranking
from benchgate.perception.metrics.specs import DETECTION_METRICS

_SO101 = {"6ee8ca0940b2a0eaf50884350f35d743", "cc57a16d6d8e1706036f7e5c007d14fc"}
_PANEL_PX = 256
_CURVE_POINTS = 200
_NEAR_TO_FAR = np.array([(253, 231, 37), (53, 183, 121), (49, 104, 142), (68, 1, 84)])

# From Yunsmn/RoboticsPerceptionTest, as text so that they keep the digits it gives.
_QUOTED: list[list[str | float | None]] = [
    ["HSV + plane", "2.0", "85%", "an earlier, unpublished harness"],
    ["FastSAM + plane", "1.7", "68%", "an earlier, unpublished harness"],
    ["FastSAM + Depth Anything V2, affine", "12", "53%", "an earlier, unpublished harness"],
    ["Three-camera triangulation", "1.1", None, "an earlier, unpublished harness"],
    ["Depth Pro, floor anchor", "11.2", None, "SO-101 frames, uncorrected"],
    ["UniDepthV2, base anchor", "14.6", None, "SO-101 frames, uncorrected"],
]


def quoted(rows: Sequence[Row]) -> list[Table]:
    """A table of RoboticsPerceptionTest's own figures, if any row is on its frames."""
    on_so101 = any(row.labels.get("frames") == "SO-101" for row in rows)
    title = "Quoted from Yunsmn/RoboticsPerceptionTest, not measured here"
    columns = ["quoted pipeline", "median mm", "picks", "measured on"]
    return [Table(title=title, columns=columns, rows=_QUOTED)] if on_so101 else []


def source_label(frames: Frames) -> dict[str, str]:
    """The label that names the SO-101 frames, which are known by their centres wherever kept."""
    return {"frames": "SO-101"} if frames.dataset.fingerprint in _SO101 else {}


def precision_by_object(ranked: Mapping[str, Ranking]) -> list[Table]:
    scores = {
        kind: ranked[kind].average_precision() for kind in sorted(ranked, key=lambda k: (len(k), k))
    }
    rows: list[list[Cell]] = [[kind, ap.mean(), ap[0], ap[5]] for kind, ap in scores.items()]
    columns = ["object", *(DETECTION_METRICS[name].heading for name in ("ap", "ap50", "ap75"))]
    return [Table(title="AP by object", columns=columns, rows=rows)] if len(rows) > 1 else []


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
    layers = [read_frame(view.image, camera)[window]]
    layers += [] if depth is None else [_coloured(depth[window])]

    def placed(uv: Sequence[float] | Floats) -> Floats:
        spot: Floats = np.clip((np.asarray(uv) - corner) * _PANEL_PX / side, -50, _PANEL_PX + 50)
        return spot

    legend = ["white +: label", *(["cyan: detection"] if detection else [])]
    estimate_uv = camera.project(estimate_m)[0]
    arms = [(label.uv, arm, "white") for arm in ((10, 0), (0, 10))]
    if np.isfinite(estimate_uv).all():
        arms += [(estimate_uv, arm, "orange") for arm in ((7, 7), (7, -7))]
        legend.append("orange ×: estimated centre")
    legend += [] if depth is None else ["right: depth, yellow is near and black a hole"]
    sheet = Image.new("RGB", (_PANEL_PX * len(layers), _PANEL_PX))
    for index, layer in enumerate(layers):
        panel = Image.fromarray(layer).resize((_PANEL_PX, _PANEL_PX), Image.Resampling.NEAREST)
        pen = ImageDraw.Draw(panel)
        if detection:
            u, v = placed(detection.uv)
            pen.ellipse((u - 5, v - 5, u + 5, v + 5), outline="cyan", width=2)
        if detection and detection.box:
            low, high = np.sort([placed(detection.box[:2]), placed(detection.box[2:])], axis=0)
            pen.rectangle((*low, *high), outline="cyan")
        for uv, arm, colour in arms:
            pen.line((*(placed(uv) - arm), *(placed(uv) + arm)), fill=colour, width=2)
        sheet.paste(panel, (index * _PANEL_PX, 0))
    return _png(sheet), "; ".join(legend)


def side_by_side(true_m: Floats, depth_m: Floats) -> bytes:
    """A PNG of the truth and a prediction, in one scale of colours."""
    step = max(1, round(true_m.shape[1] / _PANEL_PX))
    true_m, depth_m = true_m[::step, ::step], depth_m[::step, ::step]
    known_m = true_m[np.isfinite(true_m)]
    ends_m = (known_m.min(), known_m.max()) if len(known_m) else (None, np.inf)
    return _png(Image.fromarray(_coloured(np.hstack([true_m, np.clip(depth_m, *ends_m)]))))


def _png(image: Image.Image) -> bytes:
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
