"""Measuring a head: every value, with its uncertainty, review state and what to draw for it."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cephmark.analysis.definitions import Definitions, Measurement, built_in
from cephmark.analysis.formula import Step, sketches
from cephmark.analysis.mouth import MOVES_WITH_MANDIBLE, open_mouth
from cephmark.analysis.primitives import DEGREES, FRANKFORT, MIDSAGITTAL, NUMBER, Point
from cephmark.analysis.reference import DEFAULT_PLANES, Frame, Planes
from cephmark.analysis.uncertainty import radius_mm, trials_of
from cephmark.landmarks.catalogue import INDEX, LABELS
from cephmark.landmarks.editing import for_review
from cephmark.landmarks.geometry import Array, transform
from cephmark.landmarks.landmark_set import LandmarkSet


class Figure(NamedTuple):
    """What to draw for a measurement. Those of the side view lie on the midsagittal plane."""

    segments_lps: Array  # (n, 2, 3)
    angle_lps: Array | None  # (3, 3): end, vertex, end


@dataclass(frozen=True)
class Result:
    """One measurement of one head."""

    measurement: Measurement
    value: float | None  # None if it cannot be measured, and `why_blank` says why
    uncertainty: float | None  # half the 90 % interval
    why_blank: str
    labels: tuple[str, ...]  # the landmarks that it needs, with those of a plane that it is measured from
    unreviewed: tuple[str, ...]  # those of them that have a position which nobody has reviewed
    flag: str  # an open mouth, if this measurement relates the mandible to the rest of the head
    _frame: Frame = field(repr=False, compare=False)
    _values: dict[Step, Any] = field(repr=False, compare=False)

    @property
    def name(self) -> str:
        """Such as SNA."""
        return self.measurement.name

    @property
    def unit(self) -> str:
        """`mm`, `deg`, `%`, or nothing for a ratio."""
        return self.measurement.unit

    @property
    def reviewed(self) -> bool:
        """Whether it has a value, and all its points have been reviewed."""
        return self.value is not None and not self.unreviewed

    @property
    def words(self) -> str:
        """The value's meaning, such as "chin 3.1 mm to the left", or why it is blank."""
        if self.value is None:
            return self.why_blank
        if round(self.value, 1) == 0:
            return ""
        phrase = self.measurement.positive if self.value > 0 else self.measurement.negative
        return phrase.replace("{}", amount(abs(self.value), self.unit))

    def figure(self) -> Figure:
        """The lines and angle that the value was measured on; nothing if it is blank."""
        found = [] if self.value is None else sketches(self.measurement.step, self._values)
        ends = [end for sketch in found for segment in sketch.segments for end in segment]
        angle = found[0].angle if len(found) == 1 else None
        return Figure(self._to_lps(ends).reshape(-1, 2, 3), self._to_lps(list(angle)) if angle else None)

    def _to_lps(self, points: list[Point]) -> Array:
        local = np.reshape([(p.left[0], -p.side[0].real, p.side[0].imag) for p in points], (-1, 3))
        return transform(self._frame.to_lps, local)


def amount(value: float, unit: str, *, signed: bool = False) -> str:
    """A value as people read it, such as 82.0° or 3.1 mm."""
    decimals = 2 if unit == NUMBER else 1
    digits = f"{round(value, decimals) + 0:{'+' if signed else ''}.{decimals}f}"
    return digits + "°" if unit == DEGREES else f"{digits} {unit}".rstrip()


def measure(
    points: LandmarkSet, definitions: Definitions | None = None, planes: Planes = DEFAULT_PLANES
) -> list[Result]:
    """Every measurement, analysis by analysis. The list has the same rows for every head."""
    definitions = definitions or built_in()
    frame = planes.frame(points.positions_lps)
    trials = trials_of(points.positions_lps, planes, frame)
    values = definitions.program.run(trials.point)
    table = np.array([values[measurement.step] for measurement in definitions.measurements])
    with np.errstate(all="ignore"):
        intervals = trials.interval(table, radius_mm(points))

    placed = points.placed
    absent = {LABELS[index] for index in np.flatnonzero(~placed)}
    unreviewed = {LABELS[index] for index in np.flatnonzero(placed & ~for_review(points).reviewed)}
    mouth = open_mouth(points.positions_lps, None if frame.lacks else frame.to_lps)
    plane_labels = planes.labels(MIDSAGITTAL), planes.labels(FRANKFORT)
    results = []
    for measurement, value, interval in zip(
        definitions.measurements, table[:, 0].tolist(), intervals.tolist(), strict=True
    ):
        labels, relates_jaws = _needs(measurement, *plane_labels)
        why = _why_blank(measurement, value, absent, frame)
        results.append(
            Result(
                measurement,
                None if why else value,
                None if why else interval,
                why,
                labels,
                tuple([label for label in labels if label in unreviewed]),
                mouth if relates_jaws and not why else "",
                frame,
                values,
            )
        )
    return results


@lru_cache(maxsize=4096)
def _needs(
    measurement: Measurement, midsagittal: tuple[str, ...], frankfort: tuple[str, ...]
) -> tuple[tuple[str, ...], bool]:
    """A measurement's landmarks, and whether opening the mouth changes it."""
    step = measurement.step
    labels = step.labels.union(midsagittal if MIDSAGITTAL in step.references else ())
    labels = labels.union(frankfort if FRANKFORT in step.references | step.views else ())
    on_mandible = step.labels & MOVES_WITH_MANDIBLE
    relates_jaws = bool(on_mandible and (step.references or on_mandible != step.labels))
    return tuple(sorted(labels, key=INDEX.__getitem__)), relates_jaws


def _why_blank(measurement: Measurement, value: float, absent: set[str], frame: Frame) -> str:
    if not absent.isdisjoint(measurement.labels):
        return f"needs {', '.join(label for label in measurement.labels if label in absent)}"
    for plane, why in frame.lacks.items():
        if plane in measurement.step.views:
            return why
    return "" if math.isfinite(value) else "its points coincide, or its lines do not meet"
