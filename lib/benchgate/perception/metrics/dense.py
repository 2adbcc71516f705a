"""The usual per-pixel depth metrics (Eigen et al. 2014)."""

import numpy as np

from benchgate.model.arrays import Floats


def dense_errors(depth_m: Floats, true_m: Floats) -> dict[str, float]:
    """Compare two arrays of one shape, with NaN for holes, without aligning them.

    Pixels with no truth are left out, and with none at all the result is empty. A hole in the
    prediction counts against `delta1` and `map_coverage`. The errors are over the other pixels,
    and are infinite when those are less than half, so that a few sure pixels earn nothing.
    """
    known = np.isfinite(true_m)
    both = known & np.isfinite(depth_m)
    total, predicted, true = int(known.sum()), depth_m[both], true_m[both]
    if not total:
        return {}
    ratio = predicted / true
    shares = {
        "delta1": np.count_nonzero((ratio < 1.25) & (ratio > 0.8)) / total,
        "map_coverage": len(true) / total,
    }
    if shares["map_coverage"] < 0.5:
        return shares | dict.fromkeys(("abs_rel", "rmse_mm", "silog"), np.inf)
    return shares | {
        "abs_rel": float(np.abs(ratio - 1).mean()),
        "rmse_mm": float(1000 * np.sqrt(((predicted - true) ** 2).mean())),
        "silog": float(100 * np.log(ratio).std()),
    }
