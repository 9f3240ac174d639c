"""The 28 tooth meshes, with their axes and landmarks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cephmark.landmarks.catalogue import INDEX
from cephmark.landmarks.geometry import Array, unit
from cephmark.training.mouths.meshes import Solid

_NAMES = (
    "medial_incisor",
    "lateral_incisor",
    "canine",
    "first_premolar",
    "second_premolar",
    "first_molar_tooth",
    "second_molar_tooth",
)
_CROWN = 0.4  # of a tooth's length


@dataclass(frozen=True)
class Tooth:
    """One permanent tooth, where the meshes' arches have it."""

    solid: Solid
    upper: bool
    number: int  # from the midline: 1 is the central incisor, 6 the first molar
    axis: Array  # from the root to the crown
    neck: Array
    landmarks: dict[str, Array]

    @classmethod
    def read(cls, folder: Path, upper: bool, number: int, side: str) -> "Tooth":
        """Read a mesh and find its landmarks by their definitions."""
        solid = Solid.read(folder / f"{'Upper' if upper else 'Lower'}_{_NAMES[number - 1]}_{side.lower()}.ply")
        vertices = solid.vertices
        axis = np.linalg.svd(vertices - vertices.mean(axis=0), full_matrices=False)[2][0]
        axis = axis * np.sign(axis[2]) * (-1 if upper else 1)
        tip, apex = _end(vertices, axis), _end(vertices, -axis)
        neck = tip + _CROWN * (apex - tip)
        if number >= 6:  # cusps and roots lie around the axis, not on it
            neck = vertices.mean(axis=0) + axis * ((neck - vertices.mean(axis=0)) @ axis)
            tip = _end(vertices, unit(np.array([0.55 * np.sign(neck[0]), -0.7, -1 if upper else 1])))
        stem = f"{'U' if upper else 'L'}{number}"
        landmarks = {f"{stem}Tip_{side}": tip, f"{stem}Apex_{side}": apex}
        if stem == "U3":
            landmarks[f"Hyp_{side}"] = apex + (neck - apex) / 3
        return cls(solid, upper, number, axis, neck, {label: at for label, at in landmarks.items() if label in INDEX})

    def crown_mm(self, points: Array) -> Array:
        """How far points lie beyond the neck."""
        return (points - self.neck) @ self.axis


def read_quadrants(folder: Path) -> list[list[Tooth]]:
    """The four quadrants, each from its central incisor to its second molar."""
    return [[Tooth.read(folder, upper, n, side) for n in range(1, 8)] for upper in (True, False) for side in "RL"]


def _end(vertices: Array, direction: Array) -> Array:
    reach = vertices @ direction
    return np.asarray(vertices[reach > reach.max() - 0.6].mean(axis=0))
