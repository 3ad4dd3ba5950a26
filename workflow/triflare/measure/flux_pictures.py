"""A placed candidate's light curve and dynamic spectrum, in flux."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.candidates import Candidate, Evidence
from triflare.core.visibilities import Setup
from triflare.measure.brightness import measure_level
from triflare.measure.changes import Curves
from triflare.measure.light_curve import LightCurve

_N_DRIFTS = 32  # tried each way


def in_flux(
    evidence: Evidence,
    setup: Setup,
    candidate: Candidate,
    fluxes: Curves,
    curve: LightCurve,
    bands: range,
) -> Evidence:
    """From the (step, band) `fluxes` at the candidate's place, along the steps of `curve`. The
    light curve is their weighted mean over `bands`, above the level from which its flux is counted.

    Where the event fills more of the band than that, so many sub-bands follow it as it drifts.
    """
    weighted, weight, variance = fluxes
    is_known = (weight > 0) & (variance > 0)
    flux, error = np.array([weighted, np.sqrt(variance)]) / np.where(is_known, weight, np.nan)
    distance = np.abs(evidence.time_s) / candidate.width_s
    beside = distance >= min(1.5, np.median(distance))
    flux -= np.ma.median(np.ma.masked_invalid(flux[beside]), axis=0).filled(0)

    def weigh() -> NDArray[np.float64]:
        return np.array([np.nan_to_num(flux) * weight, weight, variance]) * is_known

    pulse = slice(curve.pulse.start - curve.steps.start, curve.pulse.stop - curve.steps.start)
    flux -= measure_level(Curves(*weigh()[..., bands].sum(axis=2, keepdims=True)), pulse)
    first, stop = np.searchsorted(
        setup.freq_hz / 1e6, [candidate.freq_lo_mhz, candidate.freq_hi_mhz]
    )
    filled = range(min(first, bands.start), max(stop, bands.stop))
    total, total_weight, total_variance = _follow_drift(weigh(), distance < 1, bands, filled)
    total_weight[total_weight <= 0] = np.nan
    return replace(
        evidence,
        light_curve=(total / total_weight).astype(np.float32),
        light_curve_error=(np.sqrt(total_variance) / total_weight).astype(np.float32),
        dynamic_spectrum=flux.T.astype(np.float32),
        dynamic_spectrum_error=error.T.astype(np.float32),
    )


def _follow_drift(
    cells: NDArray[np.float64], during: NDArray[np.bool_], bands: range, filled: range
) -> NDArray[np.float64]:
    """(term, step) sums of (term of `Curves`, step, band) over a window that moves evenly within
    `filled`. It passes `bands` when those are brightest, at the rate that gathers the most."""
    running = np.pad(cells.cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
    steps = np.arange(len(during))

    def along(shift: NDArray) -> NDArray[np.float64]:
        first = np.rint(bands.start + shift).astype(int).clip(filled[0], filled.stop - len(bands))
        return running[:, steps, first + len(bands)] - running[:, steps, first]

    def power(sums: NDArray[np.float64]) -> NDArray[np.float64]:
        return sums[0].clip(min=0) ** 2 / np.where(sums[2] > 0, sums[2], np.inf)

    centre = np.average(steps, weights=power(along(0 * steps)) * during + 1e-12)
    rates = np.geomspace(1 / len(steps), len(filled), _N_DRIFTS)
    tracks = (along(rate * (steps - centre)) for rate in (0, *rates, *-rates))
    return max(tracks, key=lambda sums: power(sums).sum())
