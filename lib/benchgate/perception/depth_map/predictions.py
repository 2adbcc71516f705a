"""A case's predicted maps: where they come from, and how each meets its truth."""

from pathlib import Path

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.model.errors import bad_input
from benchgate.model.track import Case
from benchgate.perception.backends.maps import DepthMaps, Source
from benchgate.perception.backends.runner import Model
from benchgate.perception.data import DepthKind, DepthMap
from benchgate.perception.depth_map.entry import DepthMapEntry
from benchgate.perception.depth_map.truth import TrueMaps
from benchgate.perception.formats.cameras import camera_of
from benchgate.perception.formats.folders import IMAGES, paired
from benchgate.perception.formats.images import image_size
from benchgate.perception.formats.maps import MAPS, read_stored
from benchgate.perception.metrics import benchmark
from benchgate.runtime.context import Context


def load_predictions(case: Case[DepthMapEntry], context: Context, truth: TrueMaps) -> DepthMaps:
    """The saved maps, or a model's, paired with the true ones."""
    entry, model = case.entry, None
    lens = entry.camera.calibrated(entry.folder) if entry.camera else None
    kind: DepthKind = "relative" if entry.depth_kind == "relative_depth" else entry.depth_kind
    if kind == "inverse" and entry.align == "scale_shift_inverse":
        kind = "relative"  # with a shift to be fitted, 0 is a value like any other
    if entry.maps:
        files = paired(
            truth.ids, entry.maps, MAPS, () if entry.maps == entry.truth else {*truth.files}
        )
        lens = lens if kind == "range" else None
    else:
        assert entry.images is not None
        model = Model(entry.backend, entry, entry.python, context)
        files = paired(truth.ids, entry.images, IMAGES, {*truth.files})

    def source(file: Path) -> Source:
        camera = None
        if lens:
            size = lens.size or (image_size(file) if model else read_stored(file).shape[::-1])
            camera = camera_of(lens, (size[0], size[1]), file)
        return Source(file, camera, entry.map_unit_m)

    return DepthMaps([*map(source, files)], model, kind, entry.align == "none", any_size=True)


def in_metres(
    entry: DepthMapEntry, depth: DepthMap, counted: Bools, true_m: Floats, item: str
) -> tuple[Floats, float]:
    """A prediction in metres at the counted pixels (K,), and the slope of its alignment."""
    where, values, shape = f"{entry.maps or entry.backend}, {item}", depth.values, counted.shape
    inverse = depth.relative and entry.depth_kind != "relative_depth"
    if inverse and entry.align != "scale_shift_inverse":
        raise bad_input(where, "relative inverse depth", 'align = "scale_shift_inverse"')
    on_kitti = entry.rules.crop in {"kb+garg", "garg", "kitti_eigen"}
    if on_kitti and values.shape == benchmark.KB_SHAPE != shape:
        if entry.rules.crop != "kb+garg":
            raise bad_input(where, "1216×352 pixels, a part of the image", 'crop = "kb+garg"')
        values = np.full(shape, np.nan)
        values[benchmark.kb_window(shape, where)] = depth.values
    elif (values.shape[0] - values.shape[1]) * (shape[0] - shape[1]) < 0:
        raise bad_input(where, f"a map of shape {values.shape}", f"one that lies as {shape} does")
    elif values.shape != shape and entry.depth_kind == "inverse" and not depth.relative:
        values = 1 / benchmark.resized(1 / values, shape)  # enlarged as it was stored
    elif values.shape != shape:
        values = benchmark.resized(values, shape)
    values = values[counted]
    if entry.align == "scale_shift_inverse" and not inverse:
        values = 1 / values
    return benchmark.aligned(values, true_m, entry.align, entry.rules.cap_m)
