"""Metal's streaks, as beam hardening and starved rays leave them in a filtered back-projection."""

import numpy as np
from numpy.random import Generator

from cephmark.landmarks.geometry import Array

_VIEWS = 90


def streaks(metal: Array, voxel_mm: float, rng: Generator) -> Array:
    """What to add to the density, for the share [x, y, z] of each voxel that is metal. Slices are across z."""
    added, slices = np.zeros(metal.shape, np.float32), np.flatnonzero(metal.any(axis=(0, 1)))
    if not len(slices):
        return added
    x, y = np.indices(metal.shape[:2]) - (np.array(metal.shape[:2]) / 2)[:, None, None]
    bins = int(np.hypot(*metal.shape[:2])) + 2
    angles = (np.arange(_VIEWS) + rng.random()) * np.pi / _VIEWS
    rays = np.rint(np.multiply.outer(np.cos(angles), x) + np.multiply.outer(np.sin(angles), y) + bins / 2).astype(int)
    path_mm = np.zeros((_VIEWS, bins, len(slices)))
    i, j, k = np.nonzero(metal[..., slices])
    np.add.at(path_mm, (np.arange(_VIEWS)[:, None], rays[:, i, j], k), metal[i, j, slices[k]] * voxel_mm)
    hardened = path_mm**2 / (path_mm + 6) * np.exp(rng.uniform(0, 2.7))
    error = hardened * (rng.normal(0, rng.uniform(0.03, 0.2), (_VIEWS, 1, len(slices))) - 1)
    frequency = np.fft.rfftfreq(2 * bins)
    ramp = frequency * np.cos(np.pi * frequency) ** 2 / voxel_mm
    filtered = np.fft.irfft(np.fft.rfft(error, 2 * bins, axis=1) * ramp[:, None], axis=1).astype(np.float32)
    added[..., slices] = sum(view[ray] for view, ray in zip(filtered, rays, strict=True)) * np.pi / _VIEWS
    return added
