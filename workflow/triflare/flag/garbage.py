"""Find garbage: a sudden excess of power that does not close, as that of any source would."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import to_matrix
from triflare.core.visibilities import VisibilitySource
from triflare.flag.powers import measure_roughness

_ROUGH = 3.0  # times the usual power
_JUDGED_CELLS = 4  # of a step, the roughest
_LEAST_CLOSURE = 0.35  # of that of one point source; three at once still give more
_SURE_SIGMAS = 2.0
_FAULTY_SHARE = 0.25  # of the antennas; if more are at fault, the whole step is


def find_garbage(
    source: VisibilitySource, steps: slice, roughness: NDArray[np.float32]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The (band, step) cells that are garbage, and the (step, antenna) that alone give any.

    `roughness` is (band, polarisation, step), from `measure_powers`.
    """
    n_bands, n_hands, n_steps = roughness.shape
    rough = roughness > _ROUGH
    cells = np.zeros((n_bands, n_steps), bool)
    faulty = np.zeros((n_steps, source.setup.n_antennas), bool)
    rank = np.argsort(np.argsort(-roughness.reshape(-1, n_steps), axis=0), axis=0)
    judged = rough & (rank.reshape(rough.shape) < _JUDGED_CELLS)
    judged_at: list[list[tuple[NDArray, NDArray]]] = [[] for _ in range(n_steps)]
    for band, hand in np.argwhere(judged.any(axis=2)).tolist():
        data, weight = source.read(band, hand, steps.start, steps.stop)
        variance = measure_roughness(data, weight)[1]
        per_sigma = np.sqrt(weight / np.where(variance > 0, variance, np.inf))
        for step in np.flatnonzero(judged[band, hand]):
            excess = _excess(data, weight, step, np.flatnonzero(~rough[band, hand]))
            judged_at[step].append((excess * per_sigma[step], data[step] * per_sigma[step]))
    for step in np.flatnonzero(judged.any(axis=(0, 1))):
        excess, whole = np.swapaxes(judged_at[step], 0, 1)
        if _may_be_a_source(excess, whole):
            continue
        faulty[step] = _find_faulty(np.mean(np.abs(excess) ** 2, axis=0))
        cells[:, step] = rough[..., step].any(axis=1) & ~faulty[step].any()
    return cells, faulty


def _excess(
    data: NDArray[np.complex64], weight: NDArray[np.float32], step: int, calm: NDArray[np.intp]
) -> NDArray[np.complex128]:
    """(baseline,) a step, less the line between the nearest of the `calm` steps about it."""
    calm = calm[weight[calm].any(axis=1)]
    if not len(calm):
        return data[step].astype(complex)
    later = int(np.searchsorted(calm, step))
    before, after = calm.take([later - 1, later], mode="clip")
    share = (step - before) / (after - before) if after > before else 0.0
    line = (1 - share) * data[before].astype(complex) + share * data[after]
    return (data[step] - line) * (weight[before] > 0) * (weight[after] > 0)


def _may_be_a_source(excess: NDArray[np.complex128], whole: NDArray[np.complex128]) -> bool:
    """Both are (cell, baseline) in units of the noise: what is new in a step, and all of it."""
    power = np.sum(np.abs(excess) ** 2) / max(np.count_nonzero(excess), 1)
    if power < _ROUGH:  # only its neighbours made it rough
        return True
    least = _LEAST_CLOSURE * (1 - 1.5 / power) ** 1.5  # noise takes the rest
    # Within a long, bright pulse its neighbours are no steady level, but the whole closes.
    is_in_pulse = np.sum(np.abs(whole) ** 2) > 4 * np.sum(np.abs(excess) ** 2)
    return _most_closure(excess) > least or is_in_pulse and _most_closure(whole) > 2 * least


def _most_closure(values: NDArray[np.complex128]) -> float:
    """An upper limit on |Re sum V_ij V_jk V_ki| / sum |V_ij V_jk V_ki|, over the triangles of
    (cell, baseline) values. It is 1 for a point source, and 0 for random numbers."""
    matrices = to_matrix(values / (np.abs(values).mean(axis=1, keepdims=True) + 1e-300))
    sizes = np.abs(matrices)
    closure = np.sum(matrices @ matrices * matrices.conj()).real
    error = np.sqrt(3 * np.sum(sizes**2 @ sizes**2 * sizes**2))
    return float((abs(closure) + _SURE_SIGMAS * error) / (np.sum(sizes @ sizes * sizes) + 1e-300))


def _find_faulty(power: NDArray[np.float64]) -> NDArray[np.bool_]:
    """(antenna,) the few without which the (baseline,) power is as usual; or none."""
    matrix = to_matrix(power)
    faulty = np.zeros(len(matrix), bool)
    for _ in range(max(int(_FAULTY_SHARE * len(matrix)), 1)):
        worst = matrix.sum(axis=1).argmax()
        faulty[worst], matrix[worst], matrix[:, worst] = True, 0, 0
        if matrix.sum() < _ROUGH * 2 / 3 * np.count_nonzero(matrix):
            return faulty
    return np.zeros_like(faulty)
