"""The metrics of the pose track. A target with no estimate is a miss, and an infinite error."""

from benchgate.model.metrics import MetricSpec, by_name


def _rate(name: str, heading: str, definition: str, shown: bool = True) -> MetricSpec:
    return MetricSpec(name, heading, "", "higher", definition, column=shown, guard=True)


def _median(name: str, heading: str, definition: str) -> MetricSpec:
    text = f"The median {definition}, under the nearest symmetry."
    return MetricSpec(name, heading, name.rpartition("_")[2], "lower", text, "median")


_MSSD = "MSSD, a vertex's largest distance under the best symmetry, at 5 to 50% of the diameter"
_MSPD = "MSPD, a projected vertex's largest distance, at 5 to 50 pixels in a width of 640"
_AUC = "The exact area under recall against {}, from 0 to 100 mm, as a share; not PoseCNN's steps."
_TIME = "The mean time for one image."

METRICS = by_name(
    _rate("ar", "AR", "BOP's average recall: the mean of those by VSD, MSSD and MSPD."),
    _rate("ar_vsd", "AR VSD", "The mean recall by VSD, the share of visible pixels that are off."),
    _rate("ar_mssd", "AR MSSD", f"The mean recall by {_MSSD}."),
    _rate("ar_mspd", "AR MSPD", f"The mean recall by {_MSPD}."),
    _rate("ap", "AP", "BOP 2024's average precision: the mean of those by MSSD and MSPD."),
    _rate("ap_mssd", "AP MSSD", f"The average precision, over objects, by {_MSSD}."),
    _rate("ap_mspd", "AP MSPD", f"The average precision, over objects, by {_MSPD}."),
    _rate(
        "add_s_recall",
        "ADD(-S)",
        "The share of all targets whose ADD, or ADD-S if symmetric, is under 10% of the diameter.",
    ),
    _rate("add_auc", "ADD AUC", _AUC.format("ADD, a vertex's mean distance"), False),
    _rate("adds_auc", "ADD-S AUC", _AUC.format("ADD-S, the mean distance to the nearest"), False),
    _rate("add_s_auc", "ADD(-S) AUC", _AUC.format("ADD, or ADD-S if symmetric"), False),
    _median("translation_error_median_mm", "translation", "distance from the true centre"),
    _median("rotation_error_median_deg", "rotation", "angle from the true orientation"),
    MetricSpec("time_per_image_s", "time", "s", "lower", _TIME, volatile=True),
)
