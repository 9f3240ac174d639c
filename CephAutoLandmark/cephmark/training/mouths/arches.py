"""A random dental history: which teeth a mouth has, where they stand, and what was done to them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from cephmark.landmarks.catalogue import DETECTED_COUNT, INDEX, indices
from cephmark.landmarks.geometry import Array, Mask, affine, transform, unit
from cephmark.training.mouths.teeth import Tooth


class Form(Enum):
    """What stands in a tooth's place. Only an erupted permanent tooth has landmarks."""

    PERMANENT = auto()
    GAP = auto()
    PONTIC = auto()  # a bridge's crown, without a root
    MILK = auto()
    BUD = auto()


@dataclass(frozen=True)
class Place:
    """One tooth's place in a mouth."""

    tooth: Tooth
    pose: Array  # moves the mesh there
    form: Form
    metal: float = 0.0  # 0 for a sound tooth, then ever larger fillings, to 1 for a full cap


@dataclass(frozen=True)
class _Jaw:
    shift: Array
    proclination: float
    roots: float  # their length: resorbed and worn, to long
    disorder: float
    decay: float  # 0 to 1: how likely fillings and a lost first molar are
    loss: float  # the chance of each tooth
    mixed: bool  # a child's: milk canines and molars over their successors' buds


def draw_arches(quadrants: list[list[Tooth]], rng: Generator) -> list[Place]:
    """Both arches, in the meshes' frame."""
    disorder, mixed, loss = rng.uniform(0.3, 1.5), rng.random() < 0.08, rng.choice((0, 0, 0, 0.1, 0.3))
    decay = 0 if mixed else rng.choice((0.05, 0.3, 0.8))
    bite = np.array([rng.normal(0, 1), rng.normal(0, 2.5), 1 - rng.exponential(2)])
    jaws = {
        upper: _Jaw(
            bite * (not upper),
            rng.normal(0 if upper else -10, 7),
            rng.uniform(0.62, 1.05),
            disorder,
            decay,
            0 if mixed else 0.9 if rng.random() < 0.06 else loss,
            mixed,
        )
        for upper in (True, False)
    }
    return [place for teeth in quadrants for place in _quadrant(teeth, jaws[teeth[0].upper], rng)]


def tooth_landmarks(places: list[Place]) -> tuple[Array, Mask]:
    """The 99 positions, NaN for all but the teeth's, and which of those are absent."""
    shape, absent = np.full((DETECTED_COUNT, 3), np.nan), np.zeros(DETECTED_COUNT, bool)
    for place in (place for place in places if place.form is not Form.BUD):
        for label, position in place.tooth.landmarks.items():
            shape[INDEX[label]], absent[INDEX[label]] = (
                transform(place.pose, position),
                place.form is not Form.PERMANENT,
            )
    for contact, jaw in (("MxDML", "U"), ("MnDML", "L")):
        tips, apices = indices(f"{jaw}1Tip"), indices(f"{jaw}1Apex")
        shape[INDEX[contact]] = (shape[tips] + 2 * unit(shape[apices] - shape[tips])).mean(axis=0)
        absent[INDEX[contact]] = absent[tips].any()
    return shape, absent


def _quadrant(teeth: list[Tooth], jaw: _Jaw, rng: Generator) -> Iterator[Place]:
    forms = [Form.GAP if rng.random() < jaw.loss else Form.PERMANENT for _ in teeth]
    drift, story = np.zeros(len(teeth)), rng.random()  # mesially, in shares of the way to the neighbour
    if jaw.mixed:
        forms[2:5], forms[6] = [Form.MILK] * 3, Form.GAP
    elif story > 0.9:  # a premolar was drawn for braces, and its space closed
        forms[3], drift[4:] = Form.GAP, rng.uniform(0.5, 0.9)
    elif story < 0.15 * jaw.decay:
        forms[5] = Form.PONTIC
    elif story < 0.08 + 0.65 * jaw.decay:  # the second molar tips into the first's gap
        forms[5], drift[6] = Form.GAP, max(rng.uniform(-0.1, 0.8), 0)
        forms[6] = Form.GAP if rng.random() < 0.15 else forms[6]
    step = teeth[5].neck - teeth[4].neck
    for n, (tooth, form) in enumerate(zip(teeth, forms, strict=True)):
        way = drift[n] * (teeth[n - 1].neck - tooth.neck if n == 6 and not drift[5] else -step)
        pose = _pose(tooth, jaw, way, 25 * drift[n] * (forms[5] is Form.GAP), rng)
        if jaw.mixed and form is not Form.PERMANENT:
            yield Place(tooth, affine(np.eye(3), -tooth.axis * rng.uniform(13, 18)) @ pose, Form.BUD)
        bridged = Form.PONTIC in forms[max(n - 1, 0) : n + 2]
        yield Place(tooth, pose, form, 1 if bridged else _filling(jaw.decay * (1 if n > 2 else 0.2), rng))
    if forms[6] is Form.PERMANENT and rng.random() < 0.4:  # a wisdom tooth
        way = (teeth[6].neck - teeth[5].neck) * (1 - drift[6]) * (0.3, 1, 0.6)
        yield Place(
            replace(teeth[6], number=8), _pose(teeth[6], jaw, way, 0, rng), Form.PERMANENT, _filling(jaw.decay, rng)
        )


def _filling(chance: float, rng: Generator) -> float:
    return min(rng.uniform(0.2, 1.2), 1) * (rng.random() < chance)


def _pose(tooth: Tooth, jaw: _Jaw, way: Array, forward_degrees: float, rng: Generator) -> Array:
    if tooth.number <= 2:
        forward_degrees += jaw.proclination
    elif not tooth.upper:
        forward_degrees -= 12  # the meshes' lower teeth lean further than most people's
    turn = rng.normal(0, (4, 3, 8)) * jaw.disorder + (forward_degrees * (-1 if tooth.upper else 1), 0, 0)
    length = np.eye(3) + (jaw.roots + rng.normal(0, 0.04) - 1) * np.outer(tooth.axis, tooth.axis)
    linear = Rotation.from_rotvec(turn, degrees=True).as_matrix() @ length * rng.uniform(0.92, 1.03)
    pivot = tooth.neck + 7 * tooth.axis
    return affine(linear, pivot + jaw.shift + way + rng.normal(0, 0.4 * jaw.disorder, 3) - linear @ pivot)
