"""The program that a worker process runs. It needs the standard library alone.

It is started by path, perhaps by another environment's interpreter, and answers the calls that its
parent sends on a socket pair. The pickles there come from that parent, never from a file.
"""

import ctypes
import importlib.util
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from multiprocessing.connection import Connection
from pathlib import Path

PROTOCOL = 4
_PR_SET_PDEATHSIG = 1


def die_with_parent() -> None:
    parent = os.getppid()
    if sys.platform == "linux":  # this works even while native code holds the interpreter lock
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _import_benchgate() -> None:
    """Import the parent's benchgate, without exposing the packages installed beside it."""
    spec = importlib.util.spec_from_file_location(
        "benchgate", Path(__file__).parents[1] / "__init__.py"
    )
    assert spec is not None
    assert spec.loader is not None
    sys.modules["benchgate"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["benchgate"])


def main() -> None:
    descriptor, *paths = sys.argv[1:]
    sys.argv[1:] = []
    die_with_parent()
    _import_benchgate()
    sys.path.extend(path for path in paths if path not in sys.path)
    from benchgate.model.errors import BenchgateError

    parent = Connection(int(descriptor))
    while True:
        try:
            request = parent.recv_bytes()
        except EOFError:
            return
        try:
            function, arguments = pickle.loads(request)
            reply = pickle.dumps((True, function(*arguments)), PROTOCOL)
        except BenchgateError as error:
            reply = pickle.dumps((False, error), PROTOCOL)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            message = f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"
            reply = pickle.dumps((False, BenchgateError(message)), PROTOCOL)
        parent.send_bytes(reply)


if __name__ == "__main__":
    main()
