"""Running a network or a user's callable on frames: in a worker, once, through the cache."""

import os
import platform
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from benchgate.model.digest import digest
from benchgate.model.errors import CrashError, bad_input
from benchgate.perception.backends import serve
from benchgate.perception.backends.answers import Answer
from benchgate.perception.backends.fingerprints import Fingerprints
from benchgate.perception.backends.networks.weights import find_weights
from benchgate.perception.backends.registry import method
from benchgate.perception.data import DepthKind, DepthMap, Rgb, View
from benchgate.perception.entry import ModelKeys
from benchgate.perception.formats.images import check_metres, read_frame
from benchgate.runtime.context import Context
from benchgate.runtime.worker import Worker

_KIND = "model-output"
_CRASHES_IN_A_ROW = 3
_DOWNLOAD_TIMEOUT_S = 6 * 3600


class Model:
    """One model's answers. Making it raises UnavailableError if the model is not on disk.

    Ask for answers inside `with model`. The worker starts at the first answer that is
    not cached, and until the block ends no other model that shares the cache gets the device. A
    frame on which the worker crashes or hangs has no answer, and adds to `faults`.
    """

    def __init__(self, name: str, keys: ModelKeys, python: Path | None, context: Context) -> None:
        self._keys, self._python, self._cache = keys, python, context.cache
        weights = tuple(self._find(one, context.allow_download) for one in method(name).weights)
        self._job = serve.Job(name, weights, keys.device, str(keys.folder.absolute()))
        for path in keys.depends_on or ():
            if not path.exists():
                raise bad_input(path, "nothing", "a file or folder, as `depends_on` lists it")
        # Where imports are looked for decides which files are read at all.
        places = [str(python or sys.executable), os.environ.get("PYTHONPATH")]
        places += [] if weights else [self._job.folder, str(Path.cwd())]
        files = [*map(Path, weights), *(keys.depends_on or ())]
        contents = [Fingerprints(self._cache).of_tree(path) for path in files]
        self._identity = digest(name, keys.device, places, contents)

    def __enter__(self) -> Self:
        self.faults: list[str] = []
        self._files, self._held = Fingerprints(self._cache), ExitStack()
        self._worker: Worker | None = None
        self._record, self._started_ns, self._crashes = "", 0, 0
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def detect(self, view: View, prompt: str, also: Sequence[str] = ()) -> Answer | None:
        """A network answers the prompts in `also` from the same pass, for the cases to come."""
        others = [other for other in also if other != prompt] if self._job.weights else []
        return self._answer(view, [prompt, *others])

    def depth(self, view: View, kind: DepthKind = "z") -> DepthMap:
        answer = self._answer(view, None)
        if answer is None:
            return DepthMap(np.full(view.camera.shape, np.nan), fault=self.faults[-1])
        kind = "relative" if answer.facts["relative"] else kind
        depth = DepthMap.declared(answer.array, kind, view.camera)
        if not depth.relative and not self._job.weights:
            check_metres(depth.values, self._where(view), "metres, not millimetres")
        return replace(depth, time_s=answer.facts["time_s"])

    def _find(self, network: str, allow_download: bool) -> str:
        arguments = (network, self._keys.models.get(network), allow_download)
        if self._python is None:
            return find_weights(*arguments)
        with Worker(self._python) as worker:
            return worker.call(find_weights, *arguments, timeout_s=_DOWNLOAD_TIMEOUT_S)

    def _answer(self, view: View, prompts: list[str] | None) -> Answer | None:
        image = read_frame(view.image, view.camera)
        seen = digest(self._identity, image)
        questions: Sequence[object] = prompts or (view.camera.as_dict(),)
        keys = [digest(seen, question) for question in questions]
        cached = self._cached(keys[0])
        if cached is None and self._worker is None:
            with ExitStack() as stack:
                stack.enter_context(self._cache.lock("device", *self._device()))
                cached = self._cached(keys[0])  # whoever held the device may have just done it
                if cached is None:
                    self._worker = stack.enter_context(Worker(self._python))
                    self._held = stack.pop_all()
        return cached or self._compute(view, image, prompts, keys)

    def _cached(self, key: str) -> Answer | None:
        record, _, data = self._cache.get(_KIND, [key]).get(key, b"").partition(b"\n")
        return Answer.decode(data) if data and self._files.is_current(record.decode()) else None

    def _compute(
        self, view: View, image: Rgb, prompts: list[str] | None, keys: list[str]
    ) -> Answer | None:
        assert self._worker is not None
        self._started_ns = self._started_ns or time.time_ns()
        where = self._where(view)
        request = (serve.answer, self._job, image.tobytes(), view.camera.as_dict(), prompts, where)
        try:
            answers, read = self._worker.call(*request, timeout_s=self._keys.timeout_s)
        except CrashError as crash:
            self._crashes += 1
            if self._crashes == _CRASHES_IN_A_ROW:
                raise CrashError(f"{where}: {crash}; that is {self._crashes} in a row") from None
            self.faults.append(f"{where}: {crash}")
            self._record, self._started_ns = "", 0
            return None
        self._crashes = 0
        self._record = self._files.record(self._record, read, self._started_ns)
        prefix = f"{self._record}\n".encode()
        self._cache.put(_KIND, {k: prefix + data for k, data in zip(keys, answers, strict=True)})
        return Answer.decode(answers[0])

    def _where(self, view: View) -> str:
        return f"{self._job.name} on {view.image.name}"

    def _device(self) -> tuple[str, str | None, str]:
        """`auto` is resolved in the worker, so it, the CPU and the first GPU count as one."""
        index = self._keys.device.partition(":")[2] or "0"
        return platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES"), index
