"""The published figures, through pytest."""

import pytest

SUITE = """
[grasp.gpnet]
dataset_root = "${BENCHGATE_DATA}/gpnet/dataset"
predictions = "${BENCHGATE_DATA}/gpnet/predictions_nms"
objects = "${BENCHGATE_DATA}/gpnet/urdf"
format = "text"

[trajectory.stgcnn]
predictions = "${BENCHGATE_DATA}/predictions/social_stgcnn"
datasets = "eth"
tracks = "${BENCHGATE_DATA}/ethucy"

[trajectory.cv]
method = "constant_velocity"
datasets = ["eth", "hotel", "univ", "zara1", "zara2"]
tracks = "${BENCHGATE_DATA}/ethucy"

[depth.hsv_plane]
manifest = "${BENCHGATE_DATA}/so101/data/manifest.json"
prompt = "red cube"
detector = "hsv"
backend = "plane"
plane_z_m = 0.015
"""
CONSTANT_VELOCITY = {
    "eth": (1.075458, 2.281890, 1.115700, 2.303445, 0.008169, 0.000000),
    "hotel": (0.319356, 0.614198, 0.311016, 0.606319, 0.029171, 0.001124),
    "univ": (0.524190, 1.165097, 0.541298, 1.205441, 0.181124, 0.021296),
    "zara1": (0.427223, 0.952377, 0.411381, 0.924585, 0.033036, 0.000000),
    "zara2": (0.323937, 0.724414, 0.317536, 0.720298, 0.060100, 0.001625),
}


@pytest.mark.slow
@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("workers", ["0", "2"])
def test_the_published_figures(bench, workers):
    pytest.importorskip("pybullet")
    ran = bench(SUITE, "-n", workers)
    assert ran.status == 0

    def values(key, *metrics):
        return [ran.value(key, metric) for metric in metrics]

    rates = [f"sim_success_top{k}" for k in (10, 30, 50, 100)]
    assert values("grasp/gpnet/epoch440/view0", *rates, "rule_success_top100") == pytest.approx(
        [0.8500, 0.8822, 0.7664, 0.6108, 0.7347], abs=5e-5
    )
    assert values("trajectory/stgcnn/eth", "min_ade", "min_jade", "collision_rate_mean") == (
        pytest.approx([0.76605, 0.79636, 0.01865], abs=5e-6)
    )
    errors = ("min_ade", "min_fde", "min_jade", "min_jfde")
    for dataset, figures in CONSTANT_VELOCITY.items():
        found = values(
            f"trajectory/cv/{dataset}", *errors, "collision_rate_mean", "truth_collision_rate"
        )
        assert found == pytest.approx(figures, abs=1e-6)
    median_mm, share = values("depth/hsv_plane/hsv/raw", "error_median_mm", "within_basin")
    assert (round(median_mm, 2), share) == (0.12, 45 / 48)
