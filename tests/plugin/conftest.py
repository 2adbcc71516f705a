import pytest


@pytest.fixture
def forecaster(tmp_path):
    """Write a user's method, `mine:predict`, and return a suite entry that runs it."""

    def write(error_m=0.0, name="mine", extra=""):
        (tmp_path / "mine.py").write_text(
            "import numpy as np\n"
            "def predict(observed):\n"
            "    step = observed[:, -1] - observed[:, -2]\n"
            "    ahead = step[:, None] * np.arange(1, 13)[:, None]\n"
            f"    return (observed[:, -1:] + ahead + {error_m})[None]\n"
        )
        return (
            f'[trajectory.{name}]\nmethod = "mine:predict"\ndatasets = "plaza"\n'
            f'tracks = "${{SAMPLE}}/trajectory"\n{extra}\n'
        )

    return write
