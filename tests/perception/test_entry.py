import pytest
from pydantic import ValidationError

from benchgate.perception.track import DEPTH

BOP = {"bop": "lmo", "manifest": None, "prompt": None, "object": None}


def test_keys_and_the_default_gate(cubes):
    entry = DEPTH.entry.model_validate(
        {
            "manifest": cubes / "manifest.json",
            "objects": {"can": {"shape": "cylinder", "size_m": [0.03, 0.05]}},
            "detector": ["truth", "sam3"],
            "backend": "depthpro",
            "anchor": ["raw", "floor"],
        }
    )
    assert [case.key for case in DEPTH.expand("x", entry)] == [
        f"depth/x/{detector}/{anchor}/can" for detector in entry.detector for anchor in entry.anchor
    ]
    assert DEPTH.default_gates(entry)["error_median_mm"].max == 2


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"backend": "depth_pro"}, "did you mean 'depthpro'"),
        ({"backend": "plane", "object": None}, "needs `plane_z_m`"),
        ({"backend": "depthpro", "object": None}, "needs a shape"),
        ({"backend": "plane", "manifest": None}, "one of `manifest`"),
        ({"backend": "plane", "detector": None}, "`detector` is required"),
        ({"backend": "plane", "detector": "recorded"}, "`detections`"),
        ({"backend": "plane", "scenes": 2}, "for a BOP dataset"),
        ({"backend": "positions", "detector": None}, "`positions`, its file"),
        ({"backend": "recorded", "object": {"shape": "mesh"}}, "`mesh`, its file"),
        (
            {"backend": "silhouette", "object": {"shape": "box", "size_m": 1, "upright": False}},
            "upright",
        ),
        ({"backend": "recorded", "anchor": "floor", **BOP}, "needs a world with a floor"),
        ({"backend": "plane", "anchor": "floor"}, "`anchor` means nothing"),
        ({"backend": "plane", "python": "python"}, "detector_python"),
        ({"backend": "depthpro", "depth_kind": "range"}, "`depth_kind` means nothing"),
        ({"backend": "silhouette", "detector": "owlvit"}, "needs a mask"),
        ({"backend": "plane", "object": {"shape": "box", "size_m": 30}}, "not in metres"),
        ({"backend": "plane", "object": {"shape": "sphere", "size_m": [1, 2]}}, "its diameter"),
        ({"backend": "plane", "objects": ["a"]}, "takes the place"),
        ({"backend": "depthpro", "gates": {"surface_error_median_mm": {"max": 1}}}, "is signed"),
    ],
)
def test_an_entry_that_cannot_mean_what_it_says_is_refused(case, keys, cause):
    with pytest.raises(ValidationError, match=cause):
        case(**keys)
