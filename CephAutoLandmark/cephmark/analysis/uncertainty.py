"""From each point's uncertainty to each measurement's, by nudging one coordinate at a time."""

from dataclasses import dataclass

import numpy as np

from cephmark.analysis.primitives import FRANKFORT, MIDSAGITTAL, Point
from cephmark.analysis.reference import RIGHT, Frame, Planes
from cephmark.landmarks.catalogue import CATALOGUE, INDEX, PLACED_COUNT
from cephmark.landmarks.geometry import Array, defined, unit
from cephmark.landmarks.landmark_set import LandmarkSet

# A convention for what a person achieves: 1.5 mm on sharp points, more on those that lie on gentle curves.
REVIEWED_RADIUS_MM = 1.5 * np.array([landmark.breadth for landmark in CATALOGUE])
RADIUS_IN_SD = 2.5003  # holds 90 % of a round normal distribution in 3D
INTERVAL_IN_SD = 1.6449  # and in 1D
_NUDGE_MM = 1e-5
_TRIALS = 1 + 3 * PLACED_COUNT


def radius_mm(points: LandmarkSet) -> Array:
    """The 90 % radius of each point where it is now.

    A moved or imported point has a reviewer's radius. A confirmed one has that or the detector's, whichever is less.
    """
    detected = np.where(points.confirmed, np.fmin(points.uncertainty_mm, REVIEWED_RADIUS_MM), points.uncertainty_mm)
    return np.where(points.edited | np.isnan(detected), REVIEWED_RADIUS_MM, detected)


@dataclass(frozen=True)
class Trials:
    """The head as it is, then once more for each coordinate of each placed point, with that coordinate nudged."""

    positions_lps: Array
    left: Array  # (101, trials)
    side: np.ndarray

    def point(self, label: str) -> Point:
        """A placed landmark in every trial."""
        return Point(self.left[INDEX[label]], self.side[INDEX[label]])

    def interval(self, values: Array, radii_mm: Array) -> Array:
        """Half the 90 % interval of each row of `values`, which has shape (measurements, trials)."""
        slopes = np.nan_to_num(values[:, 1:] - values[:, :1], copy=False).reshape(len(values), PLACED_COUNT, 3)
        slopes *= (radii_mm[:PLACED_COUNT] / RADIUS_IN_SD / _NUDGE_MM)[:, None]
        # The two points of a pair are taken to err as mirror images wherever that is worse than erring apart.
        right, left = slopes[:, RIGHT], slopes[:, RIGHT + 1]
        across = np.nan_to_num(unit(self.positions_lps[RIGHT + 1] - self.positions_lps[RIGHT]))
        outward = np.einsum("mpi,pi->mp", right, across) * np.einsum("mpi,pi->mp", left, across)
        together = np.maximum(np.einsum("mpi,mpi->mp", right, left) - 2 * outward, 0).sum(axis=1)
        return INTERVAL_IN_SD * np.sqrt(np.einsum("mpi,mpi->m", slopes, slopes) + 2 * together)


def trials_of(positions_lps: Array, planes: Planes, frame: Frame) -> Trials:
    """A head's trials, each in its own frame: nudging a point of the planes moves the planes."""
    placed = positions_lps[:PLACED_COUNT]
    local = np.empty((3, PLACED_COUNT, _TRIALS))
    local[:] = _in_frame(placed, frame.to_lps).T[:, :, None]
    point, axis = np.divmod(np.arange(_TRIALS - 1), 3)
    local[:, point, np.arange(1, _TRIALS)] += _NUDGE_MM * frame.to_lps[axis, :3].T
    for (index, direction), to_lps in _nudged_frames(positions_lps, planes, frame).items():
        local[:, :, 1 + 3 * index + direction] = _in_frame(_nudged(placed, index, direction), to_lps).T
    side = np.empty(local.shape[1:], complex)
    side.real, side.imag = -local[1], local[2]
    return Trials(positions_lps, local[0], side)


def _in_frame(points_lps: Array, to_lps: Array) -> Array:
    return (points_lps - to_lps[:3, 3]) @ to_lps[:3, :3]


def _nudged(positions_lps: Array, index: int, axis: int) -> Array:
    moved = positions_lps.copy()
    moved[index, axis] += _NUDGE_MM
    return moved


# The last head's nudged frames: they are most of the work, and a drag of any other point leaves them as they are.
_last_frames: dict[tuple[str, bytes, bytes], dict[tuple[int, int], Array]] = {}


def _nudged_frames(positions_lps: Array, planes: Planes, frame: Frame) -> dict[tuple[int, int], Array]:
    used = sorted({INDEX[label] for plane in (MIDSAGITTAL, FRANKFORT) for label in planes.labels(plane)})
    key = (repr(planes), positions_lps[used].tobytes(), frame.to_lps.tobytes())
    frames = _last_frames.get(key)
    if frames is None:
        nudges = [(index, axis) for index in used if defined(positions_lps[index]) for axis in range(3)]
        frames = {nudge: planes.frame(_nudged(positions_lps, *nudge)).to_lps for nudge in nudges}
        _last_frames.clear()
        _last_frames[key] = frames
    return frames
