import sys
from functools import partial

from benchgate.cli.grasp.evaluate import main
from benchgate.cli.main import guarded

if __name__ == "__main__":
    sys.exit(guarded(partial(main, prog="python -m grasp_eval")))
