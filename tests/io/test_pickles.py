import io
import os
import pickle
import tracemalloc

import numpy as np
import pytest

from benchgate.io import pickles
from benchgate.io.pickles import load_pickle
from benchgate.model.errors import InputError


def loaded(value, protocol=4, **how):
    return load_pickle(io.BytesIO(pickle.dumps(value, protocol)), "file", **how)


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_arrays_and_scalars_come_back(protocol):
    grid = np.arange(6, dtype=">f4").reshape(2, 3)
    value = {"c": grid, "again": grid, "f": grid.T, "one": np.array(3), "name": np.str_("car")}
    np.testing.assert_equal(loaded([value, np.int64(7)], protocol), [value, 7])


def test_a_pickle_runs_no_code(tmp_path):
    class Makes:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(InputError, match=r"file: found a pickle that calls posix\.mkdir"):
        loaded([Makes()])
    assert not any(tmp_path.iterdir())


def test_a_pickle_sets_no_attribute_and_a_cut_one_is_an_error():
    for data in (b"cnumpy\nndarray\n}Va\nK\x01sb.", pickle.dumps(np.ones(9))[:-20], b""):
        with pytest.raises(InputError, match="damaged or foreign"):
            load_pickle(io.BytesIO(data), "file")


def test_dicts_that_are_emptied_do_not_stay_in_memory(monkeypatch):
    monkeypatch.setattr(pickles, "_RECENT_OBJECTS", 100)
    entries = [{"path": np.full(5000, n), "n": n} for n in range(200)]
    stream, seen = io.BytesIO(pickle.dumps(entries)), []
    tracemalloc.start()
    load_pickle(stream, "file", lambda entry: seen.append(int(entry.pop("path")[0])))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert seen == list(range(200))
    assert peak_bytes < stream.tell() / 4
    with pytest.raises(InputError, match="more than 100 objects back"):
        loaded([*entries, entries[0]])
