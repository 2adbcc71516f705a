"""Distances and likelihoods of K samples of N agents over T steps, in the positions' own unit."""

import numpy as np

from benchgate.model.arrays import Bools, Floats

LOG_DENSITY_FLOOR = -20.0


def length(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)
    return lengths


def displacement_errors(samples: Floats, truth: Floats) -> Floats:
    """(K, N, T) distances between samples (K, N, T, 2) and the truth (N, T, 2)."""
    dx, dy = samples[..., 0] - truth[..., 0], samples[..., 1] - truth[..., 1]
    dx *= dx
    dy *= dy
    dx += dy
    return np.sqrt(dx, out=dx)


def ade_and_fde(errors: Floats, mask: Bools | None) -> tuple[Floats, Floats]:
    """(K, N) mean and last of (K, N, T) errors, over the steps that `mask` (N, T) shows.

    Both are 0 for an agent with no such step.
    """
    if mask is None:
        return np.einsum("knt->kn", errors) / errors.shape[2], errors[..., -1]
    shown, last = errors * mask, mask.shape[1] - 1 - mask[:, ::-1].argmax(axis=1)
    return shown.sum(axis=2) / np.maximum(mask.sum(axis=1), 1), shown[:, np.arange(len(mask)), last]


def kde_log_density(samples: Floats, truth: Floats) -> Floats:
    """(N, T) log density of the truth under a Gaussian kernel estimate from the K samples.

    The kernel is the unbiased sample covariance times K^(-1/3), by Scott's rule, and the result is
    floored at -20 (Ivanovic and Pavone 2019). It is NaN where the samples lie on one line.
    """
    count = len(samples)
    dx, dy = samples[..., 0] - truth[..., 0], samples[..., 1] - truth[..., 1]
    cx, cy = dx - dx[0], dy - dy[0]  # so that equal samples have a spread of exactly zero
    cx -= cx.mean(axis=0)
    cy -= cy.mean(axis=0)
    factor = count ** (-1 / 3) / max(1, count - 1)
    xx, xy, yy = (
        factor * np.einsum("knt,knt->nt", a, b) for a, b in ((cx, cx), (cx, cy), (cy, cy))
    )
    determinant = xx * yy - xy * xy
    determinant[determinant <= 1e-12 * (xx + yy) ** 2] = np.nan
    exponent = (dx * (yy * dx - 2 * xy * dy) + xx * dy * dy) / (-2 * determinant)
    kernel = np.exp(np.maximum(exponent, -700)).mean(axis=0)
    log_density: Floats = np.log(kernel) - np.log(2 * np.pi) - np.log(determinant) / 2
    return np.maximum(log_density, LOG_DENSITY_FLOOR)
