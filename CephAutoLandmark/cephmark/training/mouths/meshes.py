"""Closed triangle meshes as solids that can be drawn into a volume."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from cephmark.landmarks.geometry import LPS_TO_RAS, Array, transform

_VOXEL_MM = 0.5
_MARGIN_MM = 3.0


@dataclass(frozen=True)
class Solid:
    """A mesh's vertices in LPS mm, and the depth below its surface on a grid around it."""

    vertices: Array
    depths_mm: Array
    first_mm: Array

    @classmethod
    def read(cls, path: Path) -> "Solid":
        """Read a binary little-endian PLY file of triangles in RAS mm."""
        header, body = path.read_bytes().split(b"end_header\n", 1)
        count = int(re.findall(rb"element vertex (\d+)", header)[0])
        vertices = transform(LPS_TO_RAS, np.frombuffer(body, "<f4", count * 3).reshape(-1, 3).astype(float))
        triangles = vertices[np.frombuffer(body, [("n", "u1"), ("corners", "<i4", 3)], offset=count * 12)["corners"]]
        first = vertices.min(axis=0) - _MARGIN_MM
        shell = np.zeros(((vertices.max(axis=0) + _MARGIN_MM - first) / _VOXEL_MM).astype(int) + 1, bool)
        longest = np.linalg.norm(triangles - np.roll(triangles, 1, axis=1), axis=2).max(axis=1)
        divisions = np.ceil(longest / _VOXEL_MM * 2).astype(int)
        for n in np.unique(divisions):
            shares = np.array([(a, b, n - a - b) for a in range(n + 1) for b in range(n + 1 - a)]) / max(n, 1)
            points = (shares @ triangles[divisions == n]).reshape(-1, 3)
            shell[tuple(np.round((points - first) / _VOXEL_MM).astype(int).T)] = True
        inside = ndimage.binary_fill_holes(shell)
        depths = np.where(inside, ndimage.distance_transform_edt(inside) - 1, -ndimage.distance_transform_edt(~inside))
        return cls(vertices, ndimage.gaussian_filter(depths * _VOXEL_MM, 0.6), first)

    def depth_at(self, points: Array) -> Array:
        """Depth below the surface at points (..., 3); negative outside."""
        index = np.moveaxis((points - self.first_mm) / _VOXEL_MM, -1, 0)
        return np.asarray(ndimage.map_coordinates(self.depths_mm, index, order=1, cval=-_MARGIN_MM))
