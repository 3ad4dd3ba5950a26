"""The numbers from which the default network labels an event.

Interference from one transmitter closes just as a sky source does. It differs in how much of the
band it lights and how evenly it lights the antennas. Faults of the instrument do not close, or do
not return to the level they left. None of the numbers depends on the flux unit or the gain phases.
"""

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import to_matrix
from triflare.core.visibilities import Setup
from triflare.measure.closure_view import ClosureView, relative
from triflare.measure.cutouts import Cutout
from triflare.measure.light_curve import LightCurve

FEATURES = "matched"
N_FEATURES = 45
_QUANTILES = (0, 0.15, 0.35, 0.5, 0.65, 0.85, 1)
_LIMIT = 10.0
_STEADY_SKY = slice(-9, -5)  # where those features are
_GAIN_CHANGE = 0.02  # gains and the atmosphere change the steady sky by up to this share


def feature_vector(
    setup: Setup, cutout: Cutout, view: ClosureView, curve: LightCurve
) -> NDArray[np.float32]:
    with np.errstate(all="ignore"):  # what cannot be measured becomes 0 or the limit
        features = [
            *_describe_trial(setup, cutout, view),
            *_describe_spectrum(cutout, view),
            *_describe_closure(view),
            *_describe_antennas(cutout, view),
            *_describe_steady_sky(cutout),
            *_describe_light_curve(curve),
        ]
    return np.nan_to_num(features).clip(-_LIMIT, _LIMIT).astype(np.float32)


def is_gain_change(features: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Which of (event, input) are clearly just the steady sky, brighter by a tiny share."""
    asinh_sigmas, likeness, _, log_share = features[:, _STEADY_SKY].T
    return (np.sinh(asinh_sigmas) > 3) & (likeness > 0.5) & (log_share < np.log(_GAIN_CHANGE))


def _describe_trial(setup: Setup, cutout: Cutout, view: ClosureView) -> list[float]:
    event = cutout.event
    return [
        np.log(event.significance),
        np.log(event.false_alarms).clip(min=-_LIMIT),
        np.log(np.count_nonzero(view.closure_response.sum(axis=0))),
        np.log(len(setup.freq_hz)),
        np.log(len(view.closure)),
        np.log(event.width),
        cutout.variance.sum() / np.count_nonzero(cutout.variance),  # below 1 where the sky leaks
    ]


def _describe_spectrum(cutout: Cutout, view: ClosureView) -> list[float]:
    spectrum = view.spectrum[view.spectrum != 0]
    total, n_lit = spectrum.sum(), max(len(spectrum), 1)
    # Bands with no data say nothing of how narrow an event is.
    share = cutout.event.bands.sum() / cutout.event.n_live_bands
    filling = total**2 / n_lit / np.maximum((spectrum**2 - 1).sum(), total**2 / n_lit)
    return [
        cutout.event.narrowband,
        np.log(share),
        np.log(filling),
        np.log(filling * share),
        np.arcsinh(spectrum.max(initial=0) * n_lit / total),
        np.arcsinh(total / n_lit),
    ]


def _describe_closure(view: ClosureView) -> list[float]:
    """A point source's closure product is the cube of its amplitude, and its power the square."""
    power = view.excess_power.sum(axis=1) / np.maximum(view.power_response.sum(axis=1), 1e-30)
    expected = (np.maximum(power, 0) ** 1.5 * view.closure_response.sum(axis=1)).sum()
    return [
        np.arcsinh(view.closure.sum() / expected),
        np.arcsinh(view.closure.sum() / np.sqrt(3 * view.closure_variance.sum())) / 2,
        np.arcsinh(view.excess_power.sum() / np.sqrt(2 * view.power_response.sum())) / 2,
    ]


def _describe_antennas(cutout: Cutout, view: ClosureView) -> list[float]:
    """The sky is even against the antennas' noise, or else, if calibrated, in the data's unit."""
    closure, response = view.closure.sum(axis=0), view.closure_response.sum(axis=0)
    lit = view.illumination
    heard = ~np.isnan(lit)
    if not heard.any():
        return [0.0] * (2 * len(_QUANTILES) + 6)
    error = np.sqrt(view.closure_variance.sum(axis=0)) / response * response.sum() / closure.sum()
    in_data_unit = lit * _antenna_noise(cutout)
    in_data_unit /= in_data_unit[heard].mean()
    power = relative(view.excess_power.sum(axis=0), view.power_response.sum(axis=0))
    noise = np.sqrt(np.mean(error[heard] ** 2))
    scatters = [values[heard].std() for values in (lit, in_data_unit, power)]
    least = np.sqrt(max(min(scatters[:2]) ** 2 - noise**2, 0))
    return [
        *np.arcsinh(np.quantile(lit[heard], _QUANTILES)),
        *np.arcsinh(np.quantile(in_data_unit[heard], _QUANTILES)),
        *np.log(np.add([*scatters, noise, least], 0.05)),
        np.log(power[heard].max().clip(min=1) / heard.sum()),
    ]


def _antenna_noise(cutout: Cutout) -> NDArray[np.float64]:
    """(antenna,) noise power in the data's unit, but for a common factor."""
    rows = np.linspace(0, len(cutout.noise) - 1, min(len(cutout.noise), 4)).astype(int)
    known = cutout.noise[rows] > 0
    log_noise = np.log(np.where(known, cutout.noise[rows], 1), dtype=np.float64)
    log_noise -= log_noise.sum(-1, keepdims=True) / np.maximum(known.sum(-1, keepdims=True), 1)
    sums, counts = (to_matrix(x.sum(axis=(0, 1))).sum(axis=1) for x in (log_noise * known, known))
    return np.exp(2 * sums / counts)


def _describe_steady_sky(cutout: Cutout) -> list[float]:
    """How far the event is the steady sky scaled: by one factor, or by one for each antenna."""
    event, variance, steady = map(
        cutout.sum_nodes, (cutout.filtered, cutout.variance, cutout.steady)
    )
    steady = steady / np.bincount(cutout.node_of_band)[:, None, None]
    overlap = (event * steady.conj()).sum(axis=0, dtype=np.complex128)  # (polarisation, baseline)
    response = (variance * np.abs(steady) ** 2).sum(axis=0, dtype=np.float64)
    power = np.abs(event) ** 2 / np.where(variance > 0, variance, np.inf)
    n_values = np.count_nonzero(variance)
    excess = max(power.sum(dtype=np.float64) - n_values, np.sqrt(n_values))
    by_one = overlap.real.sum() / np.sqrt(response.sum())
    by_antenna = np.abs(to_matrix(overlap).sum(-1)) ** 2 / to_matrix(response).sum(-1)
    return [
        np.arcsinh(by_one),
        by_one / np.sqrt(excess),
        np.arcsinh(np.nansum(by_antenna - 1) / excess),
        np.log(excess / response.sum() / cutout.event.width) / 2,  # the share that changed
    ]


def _describe_light_curve(curve: LightCurve) -> list[float]:
    """How far the flux falls on each side, as shares of the pulse's height above the lower."""
    first, stop = curve.pulse.start - curve.steps.start, curve.pulse.stop - curve.steps.start
    parts = curve.flux[:first], curve.flux[first:stop], curve.flux[stop:]
    before, pulse, after = (part[~np.isnan(part)] for part in parts)
    level = pulse.sum() / len(pulse)
    falls = [level - np.median(side) if len(side) else 0 for side in (before, after)]
    height = max(falls)
    deepest = min(before.min(initial=level), after.min(initial=level))
    return [
        np.arcsinh(height),
        np.arcsinh(np.divide(min(falls), height)),
        np.arcsinh(np.divide(level - deepest, height)),
        np.log1p(min(len(before), len(after))),
        np.log(len(curve.pulse)),
    ]
