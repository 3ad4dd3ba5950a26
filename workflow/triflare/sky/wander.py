"""How the steady sources change from step to step, as the residuals at their places show."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.sky.point_sources import PointSources, beam_axes, limit_move
from triflare.sky.residuals import Residuals
from triflare.sky.sampling import PhasedSums
from triflare.sky.smoothing import wiener_smooth
from triflare.sky.tuning import Tuning

_NEIGHBOURS = 0.15  # the least overlap of two sources' beams that counts as shared
_USUAL_CHANGE, _DAMPING = 0.02, 0.1


class Brightening(NamedTuple):
    """What the residuals show on top of the modelled brightening, as shares of each spectrum."""

    share: NDArray[np.float64]  # (step, source)
    precision: NDArray[np.float64]  # (step, source)

    @property
    def variance(self) -> NDArray[np.float64]:
        """(source,) in a typical step."""
        return 1 / (self.precision.mean(axis=0) + 1e-30)

    @property
    def shrunk(self) -> NDArray[np.float64]:
        """The share, drawn towards 0 in steps that have less weight than a typical one."""
        return self.share * np.minimum(self.precision * self.variance, 1)


def measure_brightening(
    sources: PointSources, residuals: Residuals, sums: PhasedSums, overlap: NDArray[np.float32]
) -> Brightening:
    """Sources whose beams overlap see each other's changes, which are parted by least squares.

    In sigmas, the sums x give (1 + d) (O + d)^-1 x, for the overlap O and a damping d. That is
    large for a source too faint to show a usual change, so it takes no blame for its neighbours.
    """
    precision = residuals.band_weight @ sources.spectrum.T**2 * sums.response + 1e-30
    pull = np.einsum("tsb,sb->ts", sums.real, sources.spectrum)
    n, snr = len(sources), np.sqrt(precision.mean(axis=0))
    damping = _DAMPING + (_USUAL_CHANGE * snr) ** -2
    parted = np.linalg.solve(overlap[:n, :n] + np.diag(damping), (pull / precision * snr).T).T
    return Brightening(parted * (1 + damping) / snr, precision)


def follow_sources(
    sources: PointSources,
    residuals: Residuals,
    sums: PhasedSums,
    overlap: NDArray[np.float32],
    tuning: Tuning,
    *,
    about_mean: bool,
) -> PointSources:
    """Update the wander in flux and position, as far as the field's sources show it in common."""
    n, axes = len(sources), beam_axes(residuals, sources.offset)
    flux = sources.flux + 1e-30
    shared = np.abs(overlap[:n, :n]) * (np.abs(overlap[:n, :n]) > _NEIGHBOURS)
    crowding = np.sum(shared * np.minimum(np.abs(flux / flux[:, None]), 1), axis=1)
    seen = measure_brightening(sources, residuals, sums, overlap)
    extra, variance = seen.shrunk, seen.variance
    weight = residuals.band_weight.sum(axis=1, keepdims=True) * sums.response
    weight = np.maximum(weight, weight.mean(axis=0)) + 1e-30
    moves = np.einsum("tsl,slm->tsm", sums.pull, axes) / (flux * weight)[..., None]
    if about_mean:
        extra, moves = extra - extra.mean(axis=0), moves - moves.mean(axis=0)
    moves = limit_move(moves / crowding[:, None])
    moves += np.einsum("sml,tsl->tsm", np.linalg.inv(axes), sources.shift)
    moves = wiener_smooth(
        moves.reshape(len(moves), -1), variance.repeat(2), max_rms=tuning.max_shift_rad
    )
    return replace(
        sources,
        brightening=wiener_smooth(
            sources.brightening + extra, variance, max_rms=tuning.max_flux_wander
        ),
        shift=np.einsum("slm,tsm->tsl", axes, moves.reshape(-1, n, 2)),
    )
