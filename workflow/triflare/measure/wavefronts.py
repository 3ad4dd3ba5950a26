"""Search all directions and distances for the spherical wave that a trigger's tones show.

The space is halved again and again, and only the best cells are kept. A cell is scored on the
antennas and tones whose phase it pins down, so the search works outward from the array's core
and upward in frequency. It is (azimuth, elevation, nearness), each from 0 to 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.simd import LANES, cos_sin, load, splat, sqrt, store, where_greater
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.measure.fitting import RIVAL_LOG_ODDS
from triflare.measure.tones import Tone

_CELLS_KEPT = 768
_LEVELS = 56
_MAX_ANTENNAS = 40
_EXPECTED_ALIGNMENT = 0.8
_DISMISSED = 20.0  # log odds below the best cell
_HOPELESS = -3.0  # log odds of the best cell
_SHARP = 0.003  # a blur at which the best cell is known well enough
_NEAREST = 1.02  # the distance in array radii is this over the nearness, less 1
_SCORE, _SPLIT, _BLUR = 6, 7, 8  # the rows of a table of cells, after its centres and half sides


class Wavefront(NamedTuple):
    direction: NDArray[np.float64]  # (3,) east, north and up
    distance_m: float
    path_m: NDArray[np.float64]  # (antenna,) how much nearer the emitter is than to the core
    log_trials: float  # of the cells that could have been chosen in its place
    ambiguity_rad: float  # to the furthest direction that fits about as well

    @property
    def elevation_deg(self) -> float:
        return float(np.degrees(np.arcsin(self.direction[2])))

    @property
    def azimuth_deg(self) -> float:
        return float(np.degrees(np.arctan2(*self.direction[:2])) % 360)


def search_wavefronts(tones: list[Tone], ground_m: NDArray[np.float64]) -> list[Wavefront]:
    """The best cell of each level. `ground_m` is (antenna, 3) east, north and up of the core."""
    radius_m = float(np.sqrt(np.mean(np.sum(ground_m**2, axis=1))))
    antennas, used = ground_m / radius_m, _choose_antennas(tones, ground_m)
    phasors = np.array([tone.phasors[used] for tone in tones])
    rms = np.sqrt(np.mean(np.abs(phasors) ** 2, axis=1, keepdims=True)) + 1e-30
    best, last = _search(
        antennas[used].astype(np.float32),
        np.array([radius_m * tone.freq_hz / SPEED_OF_LIGHT_M_S for tone in tones], np.float32),
        (np.angle(phasors) / (2 * np.pi)).astype(np.float32),
        (_EXPECTED_ALIGNMENT * np.minimum(np.abs(phasors) / rms, 1)).astype(np.float32),
    )
    directions, curvatures = _direction(*best[:2]), best[2] / (_NEAREST - best[2])
    paths = _paths_m(directions, radius_m / curvatures, ground_m)
    rivals = _direction(*last[:2, last[_SCORE] >= last[_SCORE].max() - RIVAL_LOG_ODDS])
    ambiguity_rad = float(np.linalg.norm(rivals - directions[-1], axis=1).max())
    return [
        Wavefront(direction, radius_m / curvature, path, level * np.log(2), ambiguity_rad)
        for level, (direction, curvature, path) in enumerate(
            zip(directions, curvatures, paths, strict=True), 2
        )
    ]


def _choose_antennas(tones: list[Tone], ground_m: NDArray[np.float64]) -> NDArray[np.intp]:
    """Some of the strongest, at all distances from the core."""
    power = sum(np.abs(tone.phasors) ** 2 for tone in tones)
    strong = np.argsort(-power)[: max(len(ground_m) * 3 // 4, _MAX_ANTENNAS)]
    outward = strong[np.argsort(np.linalg.norm(ground_m[strong], axis=1))]
    return outward[
        np.linspace(0, len(strong) - 1, min(len(strong), _MAX_ANTENNAS)).round().astype(int)
    ]


def _direction(azimuth: NDArray, elevation: NDArray) -> NDArray[np.float64]:
    """(cell, 3) east, north and up."""
    around, up = 2 * np.pi * azimuth.astype(float), np.pi / 2 * elevation.astype(float)
    return np.column_stack([np.cos(up) * np.sin(around), np.cos(up) * np.cos(around), np.sin(up)])


def _paths_m(directions: NDArray, distances_m: NDArray, ground_m: NDArray) -> NDArray[np.float64]:
    """(cell, antenna) how much nearer the emitter is than to the core."""
    emitters_m = directions * distances_m[:, None]
    return distances_m[:, None] - np.linalg.norm(emitters_m[:, None] - ground_m, axis=-1)


@kernel
def _path(along: NDArray, square: NDArray, curvature: NDArray) -> NDArray:
    """The same in array radii, in a form that single precision keeps exact for a plane wave.
    The antenna's position has that part along the direction, and that square."""
    lead = 2 * along - curvature * square
    squared = 1 - curvature * lead
    return lead / (1 + sqrt(where_greater(squared, 0, squared, 0)))


@kernel
def _search(antennas: NDArray, turns: NDArray, phases: NDArray, trust: NDArray) -> tuple:
    """The centre of each level's best cell, (3, level), and the table of the last level's cells.

    `antennas` are (antenna, 3) in array radii, and a tone makes `turns` over one radius. `phases`,
    in turns, and `trust` are (tone, antenna).
    """
    cells, kept = np.zeros((2, _BLUR + 1, 2 * _CELLS_KEPT + LANES), np.float32)
    kept[:6, 0], n_kept = 0.5, 1
    best = np.zeros((3, _LEVELS))
    for level in range(_LEVELS):
        for cell in range(2 * n_kept):
            parent, axis = cell // 2, int(kept[_SPLIT, cell // 2])
            for row in range(6):
                cells[row, cell] = kept[row, parent]
            cells[3 + axis, cell] /= 2
            cells[axis, cell] += cells[3 + axis, cell] * (1 if cell % 2 else -1)
        _score(cells, 2 * n_kept, antennas, turns, phases, trust)
        scores = cells[_SCORE, : 2 * n_kept]
        top = scores.argmax()
        best[:, level] = cells[:3, top]
        if scores[top] < _HOPELESS or cells[_BLUR, top] < _SHARP or level == _LEVELS - 1:
            break
        least = scores[top] - _DISMISSED
        if np.count_nonzero(scores >= least) > _CELLS_KEPT:
            least = np.partition(scores, len(scores) - _CELLS_KEPT)[len(scores) - _CELLS_KEPT]
        chosen = np.concatenate((np.flatnonzero(scores > least), np.flatnonzero(scores == least)))
        n_kept = min(len(chosen), _CELLS_KEPT)
        for row in range(len(cells)):
            for cell in range(n_kept):
                kept[row, cell] = cells[row, chosen[cell]]
    return best[:, : level + 1], cells[:, : 2 * n_kept]


@kernel
def _score(
    cells: NDArray, n_cells: int, antennas: NDArray, turns: NDArray, phases: NDArray, trust: NDArray
) -> None:
    """Fill in about the log of the odds of the tones' phasors p if the emitter is in each cell:
    the sum over tones of ln I0(2 |sum w p exp(-i phase)|) - sum w^2, with w = trust exp(-blur).

    An antenna's blur is half the variance of its phase in the cell. The cell is to be split along
    the axis that most blurs the antennas which are about to be resolved.
    """
    sums = np.empty((len(turns), 3, LANES), np.float32)
    divisor = np.empty(LANES, np.float32)
    for first in range(0, n_cells, LANES):
        azimuth, elevation = load(cells, (0, first)), load(cells, (1, first)) / 4
        nearness = load(cells, (2, first))
        north, east = cos_sin(azimuth)
        flat, up = cos_sin(elevation)
        next_north, next_east = cos_sin(azimuth + load(cells, (3, first)) / 2)
        next_flat, next_up = cos_sin(elevation + load(cells, (4, first)) / 8)
        nearer = nearness + load(cells, (5, first)) / 2
        curvature, next_curvature = nearness / (_NEAREST - nearness), nearer / (_NEAREST - nearer)
        sums[:] = 0
        need_0 = need_1 = need_2 = widest = splat(0)
        for antenna in range(len(antennas)):
            x, y, z = antennas[antenna]
            level, square = east * x + north * y, x * x + y * y + z * z
            along, turned = flat * level + up * z, flat * (next_east * x + next_north * y) + up * z
            path = _path(along, square, curvature)
            move_0 = _path(turned, square, curvature) - path
            move_1 = _path(next_flat * level + next_up * z, square, curvature) - path
            move_2 = _path(along, square, next_curvature) - path
            move_0, move_1, move_2 = move_0 * move_0, move_1 * move_1, move_2 * move_2
            spread, urgency = (move_0 + move_1 + move_2) * (8 * np.pi**2 / 3), splat(0)
            for tone in range(len(turns)):
                blur = spread * turns[tone] ** 2
                widest = where_greater(blur, widest, blur, widest)
                urgency += turns[tone] ** 2 / (1 + blur * blur)
                weight = where_greater(blur, 16, 0, 1 - blur / 16)
                for _ in range(4):
                    weight *= weight
                weight *= trust[tone, antenna]
                cosine, sine = cos_sin(phases[tone, antenna] - path * turns[tone])
                store(sums, (tone, 0), load(sums, (tone, 0)) + weight * cosine)
                store(sums, (tone, 1), load(sums, (tone, 1)) + weight * sine)
                store(sums, (tone, 2), load(sums, (tone, 2)) + weight * weight)
            need_0, need_1 = need_0 + move_0 * urgency, need_1 + move_1 * urgency
            need_2 += move_2 * urgency
        score, product = splat(0), splat(1)
        for tone in range(len(turns)):  # ln I0(x) is about sqrt(1 + x^2) - 1 - ln(1 + x^2) / 4
            real, imag = load(sums, (tone, 0)), load(sums, (tone, 1))
            raised = 1 + 4 * (real * real + imag * imag)
            score += sqrt(raised) - 1 - load(sums, (tone, 2))
            product *= raised
        larger = where_greater(need_1, need_0, need_1, need_0)
        split = where_greater(need_2, larger, 2, where_greater(need_1, need_0, 1, 0))
        store(cells, (_SPLIT, first), split)
        store(cells, (_BLUR, first), widest)
        store(cells, (_SCORE, first), score)
        store(divisor, (0,), product)
        for lane in range(LANES):
            cells[_SCORE, first + lane] -= np.log(divisor[lane]) / 4
