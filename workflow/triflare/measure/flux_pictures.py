"""A placed candidate's light curve and dynamic spectrum, in flux."""

from dataclasses import replace

import numpy as np

from triflare.core.candidates import Candidate, Evidence
from triflare.core.visibilities import Setup
from triflare.measure.brightness import measure_level
from triflare.measure.changes import Curves
from triflare.measure.light_curve import LightCurve
from triflare.measure.ridge import find_ridge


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

    For a burst that drifts, it is the mean over the sub-bands that its crest is passing.
    """
    weighted, weight, variance = fluxes
    is_known = (weight > 0) & (variance > 0)
    flux, error = np.array([weighted, np.sqrt(variance)]) / np.where(is_known, weight, np.nan)
    distance = np.abs(evidence.time_s) / candidate.width_s
    beside = distance >= min(1.5, np.median(distance))
    flux -= np.ma.median(np.ma.masked_invalid(flux[beside]), axis=0).filled(0)

    def weigh() -> Curves:
        return Curves(*np.array([np.nan_to_num(flux) * weight, weight, variance]) * is_known)

    pulse = slice(curve.pulse.start - curve.steps.start, curve.pulse.stop - curve.steps.start)
    first, stop = np.searchsorted(
        setup.freq_hz / 1e6, [candidate.freq_lo_mhz, candidate.freq_hi_mhz]
    )
    ridge = find_ridge(fluxes, pulse, bands, range(min(first, bands.start), max(stop, bands.stop)))
    flux -= measure_level(ridge.light_curve(weigh()), ridge.pulse)
    on_crest = np.array(weigh())[..., ridge.bands] * ridge.crest(len(flux))
    total, total_weight, total_variance = on_crest.sum(axis=2)
    total_weight[total_weight <= 0] = np.nan
    return replace(
        evidence,
        light_curve=(total / total_weight).astype(np.float32),
        light_curve_error=(np.sqrt(total_variance) / total_weight).astype(np.float32),
        dynamic_spectrum=flux.T.astype(np.float32),
        dynamic_spectrum_error=error.T.astype(np.float32),
    )
