"""Turn closure sums into scores that are standard normal in noise, for any array.

Scores of independent sub-bands and polarisations can then be added. The two null distributions
are fits to Monte Carlo draws of Gaussian noise, which the rule `null_distributions` checks. Flags
and uneven weights enter through an effective number of antennas.
"""

import math

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel

_MAX_NOISE_RISE = 2.0  # a trial's power may stand in for its noise variance up to this factor
_PULSE_POWER = 30.0  # what a pulse at the threshold adds to the power summed over baselines
# How far the noise variance strays from its measured value. A trial's own power is trusted in its
# place as far as it is the better guess, which it is for large arrays.
_NOISE_DRIFT = 0.05
EIGENVALUE_MIN_ANTENNAS = 14  # with fewer, the triangle sum is about as sensitive
_EIGENVALUE_MIN_FILLING = 0.75  # of the present antennas' baselines; with fewer, the null differs
_DIP_SCORE = -3.0  # the eigenvalue cannot tell a dip from a pulse
_BRIGHT_SCORE = 8.0  # past this the eigenvalue's fit understates


@kernel
def triangle_score(normalised_sum: float, n_antennas: float) -> float:
    """The score g of a unit-variance triangle sum, which in noise is linear * g + cubic * g^3."""
    cubic = 1 / (0.3 * n_antennas**2 + 0.6 * n_antennas + 5)
    linear = math.sqrt(1 - 6 * cubic**2) - 3 * cubic
    knee = math.sqrt(linear / (3 * cubic))
    return 2 * knee * math.sinh(math.asinh(1.5 * normalised_sum / (linear * knee)) / 3)


@kernel
def eigenvalue_score(normalised_eigenvalue: float, n_antennas: float) -> float:
    """The score g of the top eigenvalue over the rms length of the matrix's rows. In noise that
    is 2 + (centre + slope * g + curve * g^2) / n^(2/3), which tends to the Tracy-Widom law."""
    spread = n_antennas ** (-2 / 3)
    centre, slope, curve = -1.805, max(0.77, 0.885 - 1.25 * spread), 0.034
    excess = (normalised_eigenvalue - 2) / spread - centre
    return 2 * excess / (slope + math.sqrt(max(slope**2 + 4 * curve * excess, 0.0)))


@kernel
def score_sums(
    sums: NDArray[np.float32], moments: NDArray[np.float32], triangle_variances: NDArray
) -> NDArray[np.float32]:
    """Each trial's score, NaN if it has no closed triangle.

    `sums` is from `closure_sums` and the rest from `measure_triangle_variances`.
    """
    scores = np.full(len(triangle_variances), np.nan, np.float32)
    for trial in range(len(scores)):
        triangles, power, eigenvalue = sums[:, trial].astype(np.float64)
        squares, degrees, degrees2, degrees3 = moments[:, trial].astype(np.float64)
        if triangles == 0 or not triangle_variances[trial] > 0:
            continue
        variance = degrees / 2
        typical = squares / variance
        edge_degree = degrees3 / degrees2
        n_antennas = max(edge_degree / typical + 1, 3.0)
        noise_rise = power / (variance + _PULSE_POWER * typical)
        noise_rise = min(max(noise_rise, 1.0), _MAX_NOISE_RISE)
        scatter = math.sqrt(triangle_variances[trial] * noise_rise**3 / 2)
        score = triangle_score(triangles / scatter, n_antennas)
        filling = n_antennas * degrees2 / degrees**2
        if (
            eigenvalue > 0
            and score > _DIP_SCORE
            and n_antennas > EIGENVALUE_MIN_ANTENNAS - 0.5
            and filling > _EIGENVALUE_MIN_FILLING
        ):
            n_baselines = n_antennas * (n_antennas - 1) / 2
            trust = n_baselines / (n_baselines + _NOISE_DRIFT**-2)
            row_length = math.sqrt(edge_degree * min(power / variance, _MAX_NOISE_RISE) ** trust)
            from_gaps = 2 * (1 / filling - 1) / n_antennas  # they give the entries heavier tails
            by_eigenvalue = eigenvalue_score(eigenvalue / row_length - from_gaps, n_antennas)
            score = max(score, by_eigenvalue) if score > _BRIGHT_SCORE else by_eigenvalue
        scores[trial] = score
    return scores
