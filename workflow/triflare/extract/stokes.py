"""Stokes parameters from the hands, by the IAU's conventions, as CASA and WSClean form them.

XX = I + Q    XY = U + iV        RR = I + V    RL = Q + iU
YY = I - Q    YX = U - iV        LL = I - V    LR = Q - iU
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.hands import SEARCHED_HANDS

STOKES = "IQUV"
# Each is the real part of a sum over hands. The first sum whose hands all have data is taken.
_SUMS: dict[str, list[dict[str, complex]]] = {
    "I": [
        {"XX": 0.5, "YY": 0.5},
        {"RR": 0.5, "LL": 0.5},
        *(dict.fromkeys([hand], 1 + 0j) for hand in SEARCHED_HANDS),
    ],
    "Q": [{"XX": 0.5, "YY": -0.5}, {"RL": 0.5, "LR": 0.5}, {"Q": 1}],
    "U": [{"XY": 0.5, "YX": 0.5}, {"RL": -0.5j, "LR": 0.5j}, {"U": 1}],
    "V": [{"XY": -0.5j, "YX": 0.5j}, {"RR": 0.5, "LL": -0.5}, {"V": 1}],
}


class Fluxes(NamedTuple):
    """Both are (step, Stokes, channel) unless stated, in the data's unit; NaN where unknown."""

    flux: NDArray[np.float32]
    error: NDArray[np.float32]

    @classmethod
    def unknown(cls, n_steps: int, n_channels: int) -> "Fluxes":
        return cls(*np.full((2, n_steps, len(STOKES), n_channels), np.nan, np.float32))

    def sums(self) -> NDArray[np.float64]:
        """(2, ...) flux times weight, and the weight 1 / error^2; zeros where unknown."""
        weight = np.nan_to_num(self.error.astype(float) ** -2)
        return np.array([np.nan_to_num(self.flux) * weight, weight])

    @classmethod
    def from_sums(cls, sums: NDArray[np.float64]) -> "Fluxes":
        weight = np.where(sums[1] > 0, sums[1], np.nan)
        return cls(sums[0] / weight, weight**-0.5)

    def mean(self, axis: int | tuple[int, ...]) -> "Fluxes":
        """Weighted by 1 / error^2."""
        return self.from_sums(np.array([each.sum(axis=axis) for each in self.sums()]))


def stokes_of(hands: Collection[str]) -> str:
    """The parameters that these hands can give."""
    return "".join(name for name in STOKES if any({*each} <= {*hands} for each in _SUMS[name]))


def to_stokes(
    hands: Sequence[str], mean: NDArray[np.complexfloating], variance: NDArray, wanted: str
) -> Fluxes:
    """From each hand's (hand, step, channel) mean, and the variance of its real part."""
    fluxes = Fluxes.unknown(*mean.shape[1:])
    for name in wanted:
        flux, error = (each[:, STOKES.index(name)] for each in fluxes)
        for terms in _SUMS[name]:
            if {*terms} <= {*hands}:
                used, factors = [*map(hands.index, terms)], np.array([*terms.values()])
                missing = np.isnan(flux)
                flux[missing] = np.tensordot(factors, mean[used], 1).real[missing]
                error[missing] = np.tensordot(abs(factors) ** 2, variance[used], 1)[missing] ** 0.5
    return fluxes
