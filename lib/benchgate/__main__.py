import os
import sys

# `python -m` puts the current folder first, where a user's random.py would replace Python's own.
if not sys.flags.safe_path and sys.path[0] == os.getcwd():  # noqa: PTH109
    sys.path.append(sys.path.pop(0))

from benchgate.cli.main import main

sys.exit(main())
