"""Running a network or a user's callable on frames: in a worker, once, through the cache."""

import json
import math
import os
import platform
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.digest import digest
from benchgate.model.errors import CrashError, InputError, bad_input
from benchgate.perception.backends import serve
from benchgate.perception.backends.answers import Answer
from benchgate.perception.backends.fingerprints import Fingerprints
from benchgate.perception.backends.networks.weights import find_weights
from benchgate.perception.backends.registry import method
from benchgate.perception.data import DepthKind, DepthMap, Detection, Rgb, View
from benchgate.perception.entry import ModelKeys
from benchgate.perception.formats.images import read_frame
from benchgate.perception.formats.maps import check_metres
from benchgate.perception.geometry.camera import Camera
from benchgate.runtime.context import Context
from benchgate.runtime.worker import Worker

_KIND = "model-output"
_VERSION = 3  # of an answer's encoding
_CRASHES_IN_A_ROW = 3
_DOWNLOAD_TIMEOUT_S = 6 * 3600

_Task = Callable[..., tuple[bytes, list[str]]]


class Model:
    """One model's answers. Making it raises UnavailableError if the model is not on disk.

    A built-in network's answers are kept for as long as its weights and code stay the same. What a
    user's callable depends on cannot be known, so its answers last one run unless `cache` is set.

    Ask for answers inside `with model`. The worker starts at the first answer that is not cached,
    and until the block ends no other model that shares the cache gets the device. A frame on which
    the worker crashes or hangs has no answer, and adds to `faults`.
    """

    def __init__(self, name: str, keys: ModelKeys, python: Path | None, context: Context) -> None:
        self._keys, self._python, self._shared = keys, python, context.cache
        weights = tuple(self._find(one, context.allow_download) for one in method(name).weights)
        self.is_network = bool(weights)
        lasting = self.is_network if keys.cache is None else keys.cache
        self._cache = context.cache if lasting else context.run_cache
        own = () if weights else (json.dumps(keys.options), keys.current_seed)
        self._job = serve.Job(
            name, weights, keys.device, str(keys.folder.absolute()), lasting, *own
        )
        for path in keys.depends_on or ():
            if not path.exists():
                raise bad_input(path, "nothing", "a file or folder, as `depends_on` lists it")
        # `auto` is resolved in the worker, so it, the CPU and the first GPU count as one device.
        index = keys.device.partition(":")[2] or "0"
        self._device = platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES"), index
        # Where imports are looked for decides which files are read at all.
        places = [str(python or sys.executable), os.environ.get("PYTHONPATH")]
        places += [] if weights else [self._job.folder, str(Path.cwd())]
        self._contents = self._declared_contents()
        self._identity = digest(
            _VERSION, name, keys.device, lasting, places, [*self._contents.values()], *own
        )

    def __enter__(self) -> Self:
        self.faults: list[str] = []
        self._files, self._held = Fingerprints(self._cache), ExitStack()
        self._worker: Worker | None = None
        self._record, self._started_ns, self._crashes = "", 0, 0
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def detect(
        self, image: Rgb, path: Path, counts: dict[str, int]
    ) -> tuple[dict[str, list[Detection]], float]:
        """Each prompt's detections, and the seconds for all. A network is told their `counts`."""
        asked = counts if self.is_network else dict.fromkeys(counts, 0)
        if (answer := self._answer(image, path, None, asked)) is None:
            return {}, math.nan
        return dict(zip(counts, answer.detections(), strict=True)), answer.facts["time_s"]

    def depth(
        self, image: Path, camera: Camera | None, kind: DepthKind, metric: bool, any_size: bool
    ) -> DepthMap:
        """An image's map. The last three arguments are as in `DepthMaps`."""
        pixels = read_frame(image, camera.shape if camera else None)
        answer, where = self._answer(pixels, image, camera, None), self._where(image)
        if answer is None:
            holes = np.full(camera.shape if camera else (2, 2), np.nan)
            return DepthMap(holes, fault=self.faults[-1])
        if camera and answer.array.shape != camera.shape and (kind == "range" or not any_size):
            raise bad_input(where, f"a map of shape {answer.array.shape}", str(camera.shape))
        kind = "relative" if answer.facts["relative"] else kind
        depth = DepthMap.declared(answer.array, kind, camera)
        if metric and not (depth.relative or self.is_network):
            check_metres(depth.values, where, "metres, not millimetres")
        return replace(depth, time_s=answer.facts["time_s"])

    def poses(
        self, view: View, depth_m: Floats | None, objects: dict[Any, int | None]
    ) -> Answer | None:
        """A pose estimator's answer, as `Answer.of_poses` packs it."""
        image = read_frame(view.image, view.shape)
        depth = b"" if depth_m is None else depth_m.astype("<f4").tobytes()
        question = (image.tobytes(), image.shape[:2], view.camera.as_dict(), depth, objects)
        key = digest(self._identity, image, question[2], depth, [*objects.items()])
        return self._ask(serve.poses, question, view.image, key)

    def _declared_contents(self) -> dict[str, str]:
        paths = [*map(Path, self._job.weights), *(self._keys.depends_on or ())]
        return {str(path): Fingerprints(self._shared).of_tree(path) for path in paths}

    def _find(self, network: str, allow_download: bool) -> str:
        arguments = (network, self._keys.models.get(network), allow_download)
        if self._python is None:
            return find_weights(*arguments)
        with Worker(self._python) as worker:
            return worker.call(find_weights, *arguments, timeout_s=_DOWNLOAD_TIMEOUT_S)

    def _answer(
        self, image: Rgb, path: Path, camera: Camera | None, prompts: dict[str, int] | None
    ) -> Answer | None:
        fields = camera.as_dict() if camera else None
        key = digest(self._identity, image, fields, prompts and [*prompts.items()])
        question = (image.tobytes(), image.shape[:2], fields, prompts)
        return self._ask(serve.answer, question, path, key)

    def _ask(self, task: _Task, question: tuple[Any, ...], path: Path, key: str) -> Answer | None:
        cached = self._cached(key)
        if cached is None and self._worker is None:
            with ExitStack() as stack:
                stack.enter_context(self._shared.lock("device", *self._device))
                cached = self._cached(key)  # whoever held the device may have just done it
                if cached is None:
                    self._worker = stack.enter_context(Worker(self._python))
                    self._held = stack.pop_all()
        return cached or self._compute(task, question, self._where(path), key)

    def _cached(self, key: str) -> Answer | None:
        record, _, data = self._cache.get(_KIND, [key]).get(key, b"").partition(b"\n")
        return Answer.decode(data) if data and self._files.is_current(record.decode()) else None

    def _compute(
        self, task: _Task, question: tuple[Any, ...], where: str, key: str
    ) -> Answer | None:
        assert self._worker is not None
        loading, self._started_ns = not self._started_ns, self._started_ns or time.time_ns()
        request, limit_s = (self._job, *question, where), self._keys.timeout_s
        try:
            data, read = self._worker.call(task, *request, timeout_s=limit_s)
        except CrashError as crash:
            self._crashes += 1
            if self._crashes == _CRASHES_IN_A_ROW:
                raise CrashError(f"{where}: {crash}; that is {self._crashes} in a row") from None
            self.faults.append(f"{where}: {crash}")
            self._record, self._started_ns = "", 0
            return None
        self._crashes = 0
        now = self._declared_contents() if loading else self._contents
        if edited := [path for path in now if now[path] != self._contents[path]]:
            raise InputError(f"{edited[0]} changed while {self._job.name} was loading; run again")
        self._record = self._files.record(self._record, read, self._started_ns)
        self._cache.put(_KIND, {key: f"{self._record}\n".encode() + data})
        return Answer.decode(data)

    def _where(self, image: Path) -> str:
        return f"{self._job.name} on {image.name}"
