"""Search all directions and distances for the spherical wave that a trigger's tones show.

The space is halved again and again, and only the best cells are kept. A cell is scored on the
antennas and tones whose phase it pins down, so the search works outward from the array's core
and upward in frequency.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import i0e

from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.measure.tones import Tone

_CELLS_KEPT = 768
_LEVELS = 42
_MAX_ANTENNAS = 40
_EXPECTED_ALIGNMENT = 0.8
_UNRESOLVED = 3.0  # a blur at which an antenna says nothing


class Wavefront(NamedTuple):
    elevation_deg: float
    azimuth_deg: float
    distance_m: float
    path_m: NDArray[np.float64]  # (antenna,) how much nearer the emitter is than to the core
    log_trials: float  # of the cells that could have been chosen in its place


def search_wavefronts(tones: list[Tone], ground_m: NDArray[np.float64]) -> Iterator[Wavefront]:
    """The best cell of each level. `ground_m` is (antenna, 3) east, north and up of the core."""
    radius_m = float(np.sqrt(np.mean(np.sum(ground_m**2, axis=1))))
    used = _choose_antennas(tones, ground_m)
    antennas = (ground_m[used] / radius_m).astype(np.float32)
    wavenumbers = [
        np.float32(2 * np.pi * radius_m * tone.freq_hz / SPEED_OF_LIGHT_M_S) for tone in tones
    ]
    # A cell is (azimuth, elevation, nearness), each from 0 to 1.
    centres, halves = np.full((1, 3), 0.5, np.float32), np.full((1, 3), 0.5, np.float32)
    split = np.zeros(1, int)
    for level in range(1, _LEVELS + 1):
        move = np.eye(3, dtype=np.float32)[split] * halves / 2
        centres, halves = (
            np.vstack([centres - move, centres + move]),
            np.tile(halves - move, (2, 1)),
        )
        paths = _paths(centres, antennas)
        nudged = centres + halves * np.eye(3, dtype=np.float32)[:, None] / 2
        spreads = (2 * (_paths(nudged, antennas) - paths)) ** 2 / 6  # (axis, cell, antenna)
        spread = spreads.sum(axis=0)
        scores = sum(
            _score(tone.phasors[used], k * paths, k**2 * spread)
            for tone, k in zip(tones, wavenumbers, strict=True)
        )
        best = np.argsort(-scores)[:_CELLS_KEPT]
        centres, halves = centres[best], halves[best]
        # Split along the axis that most blurs the antennas which are about to be resolved.
        urgency = sum(k**2 / (1 + (k**2 * spread[best]) ** 2) for k in wavenumbers)
        split = np.sum(spreads[:, best] * urgency, axis=-1).argmax(axis=0)
        azimuth, elevation, curvature = _decode(centres[0].astype(float))
        path_m = _paths(centres[0].astype(float), ground_m / radius_m) * radius_m
        place = (
            float(np.degrees(elevation)),
            float(np.degrees(azimuth)),
            float(radius_m / curvature),
        )
        yield Wavefront(*place, path_m, (level + 1) * np.log(2))


def _choose_antennas(tones: list[Tone], ground_m: NDArray[np.float64]) -> NDArray[np.intp]:
    """Some of the strongest, at all distances from the core."""
    power = sum(np.abs(tone.phasors) ** 2 for tone in tones)
    strong = np.argsort(-power)[: max(len(ground_m) * 3 // 4, _MAX_ANTENNAS)]
    outward = strong[np.argsort(np.linalg.norm(ground_m[strong], axis=1))]
    return outward[
        np.linspace(0, len(strong) - 1, min(len(strong), _MAX_ANTENNAS)).round().astype(int)
    ]


def _decode(cell: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Azimuth and elevation in radians, and the array's radius over the distance."""
    azimuth, elevation, nearness = np.moveaxis(cell, -1, 0)
    return 2 * np.pi * azimuth, np.pi / 2 * elevation, nearness / (1.02 - nearness)


def _paths(cell: NDArray, antennas: NDArray) -> NDArray:
    """(..., antenna) in array radii, in a form that stays exact for a plane wave."""
    azimuth, elevation, curvature = _decode(cell)
    flat = np.cos(elevation)
    direction = np.stack([flat * np.sin(azimuth), flat * np.cos(azimuth), np.sin(elevation)], -1)
    lead = 2 * direction @ antennas.T - curvature[..., None] * np.sum(antennas**2, axis=1)
    return lead / (1 + np.sqrt(np.abs(1 - curvature[..., None] * lead)))


def _score(phasors: NDArray[np.complex128], phase: NDArray, blur: NDArray) -> NDArray[np.float32]:
    """(cell,) about the log of the odds of a tone's phasors, if the emitter is in the cell.

    `phase` and `blur` are (cell, antenna): that at the centre, and half its variance in the cell.
    """
    if np.partition(blur, 2, axis=1)[:, 2].min() > _UNRESOLVED:
        return np.zeros(len(phase), np.float32)
    trust = np.minimum(np.abs(phasors) / np.sqrt(np.mean(np.abs(phasors) ** 2)), 1)
    weight = (_EXPECTED_ALIGNMENT * trust).astype(np.float32) * np.exp(-np.minimum(blur, 20))
    angle = np.angle(phasors).astype(np.float32) - phase
    total = np.hypot(np.sum(weight * np.cos(angle), axis=1), np.sum(weight * np.sin(angle), axis=1))
    return np.log(i0e(2 * total)) + 2 * total - np.sum(weight**2, axis=1)
