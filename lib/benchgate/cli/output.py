"""Printing to a reader, such as `head`, that may close the pipe early."""

import os
import sys


def stop_printing() -> None:
    """Discard further output, which Python would otherwise fail to flush when it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def show(text: str) -> None:
    """Print, and carry on to the command's own exit status if nobody reads any more."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        stop_printing()
