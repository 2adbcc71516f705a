from typing import Literal

import pytest
from pydantic import BaseModel

from benchgate.io.documents import load
from benchgate.model.errors import InputError


class Scores(BaseModel):
    format: Literal[1]
    values: list[float]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 1, "values": [1], "values": [2]}', "the key 'values' 2 times"),
        ('{"format": 1, "values": [1, "x"]}', r"read as scores, values\[1\]: found 'x'"),
        ('{"format": ' + "1" * 5000 + "}", "not JSON"),
    ],
    ids=["repeated key", "wrong type", "endless number"],
)
def test_a_fault_is_named_with_its_place(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text, encoding="utf-8-sig")
    with pytest.raises(InputError, match=rf"a\.json.*{cause}"):
        load(tmp_path / "a.json", Scores, "scores")
