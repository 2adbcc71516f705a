import shutil

import numpy as np
import pytest

from benchgate.perception.pose.track import TRACK
from benchgate.runtime.context import Context

HEADER = "scene_id,im_id,obj_id,score,R,t,time"


@pytest.fixture(scope="session")
def parts(sample):
    """Ten images of a wedge (1), a block (2) and a can (3), with results.csv."""
    return sample / "perception" / "parts"


@pytest.fixture
def own_parts(parts, tmp_path):
    """A copy of them to tamper with."""
    return shutil.copytree(parts, tmp_path / "pièces")


@pytest.fixture
def pose_entry(parts, tmp_path):
    """The case of an entry on the sample. A key set to None is left out."""

    def pose_entry(**keys):
        table = {"bop": parts, "poses": parts / "results.csv", "errors": ["mssd", "mspd"]} | keys
        table = {key: value for key, value in table.items() if value is not None}
        return TRACK.expand("it", TRACK.entry.model_validate(table, context={"folder": tmp_path}))[
            0
        ]

    return pose_entry


@pytest.fixture
def scored(pose_entry):
    return lambda context=None, **keys: TRACK.measure(pose_entry(**keys), context or Context())


@pytest.fixture(scope="session")
def values():
    return lambda measured: {name: metric.value for name, metric in measured.metrics.items()}


@pytest.fixture
def rewritten(parts, tmp_path):
    """The sample's results, with each row changed in place as a dict of numbers and arrays."""

    def rewritten(change, source=parts / "results.csv"):
        lines = [HEADER]
        for line in source.read_text().splitlines()[1:]:
            cells = (np.array(cell.split(), float).squeeze() for cell in line.split(","))
            row = dict(zip(HEADER.split(","), cells, strict=True))
            row["R"] = row["R"].reshape(3, 3)
            row |= change(row)
            lines.append(",".join(" ".join(map(str, np.ravel(x))) for x in row.values()))
        (path := tmp_path / "changed.csv").write_text("\n".join(lines))
        return path

    return rewritten
