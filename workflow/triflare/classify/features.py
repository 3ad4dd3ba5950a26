"""The numbers from which the default network labels an event.

Interference from one transmitter closes just as a sky source does. It differs in how much of the
band it fills and how evenly the antennas get it. Faults of the instrument do not close, or do
not return to the level they left. None of the numbers depends on the flux unit or the gain phases.
"""

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import Setup
from triflare.detect.triggers import Trigger
from triflare.measure.closure_view import ClosureSums, ClosureView, relative
from triflare.measure.light_curve import LightCurve
from triflare.measure.measurements import Measurement
from triflare.measure.steady_sky import SteadyLikeness

FEATURES = "matched"
N_FEATURES = 45
_QUANTILES = (0, 0.15, 0.35, 0.5, 0.65, 0.85, 1)
_LIMIT = 10.0
_STEADY_SKY = slice(-9, -5)  # where those features are
_GAIN_CHANGE = 0.02  # gains and the atmosphere change the steady sky by up to this share


def feature_vector(setup: Setup, measurement: Measurement) -> NDArray[np.float32]:
    """(N_FEATURES,) without units, and each within +-10."""
    trigger, view = measurement.trigger, measurement.view
    with np.errstate(all="ignore"):  # what cannot be measured becomes 0 or the limit
        features = [
            *_describe_trial(setup, trigger, view),
            measurement.mean_weight,
            *_describe_spectrum(trigger, view),
            *_describe_closure(view.by_matrix),
            *_describe_antennas(view),
            *_describe_steady_sky(measurement.steady, trigger.width),
            *_describe_light_curve(measurement.curve),
        ]
    return np.nan_to_num(features).clip(-_LIMIT, _LIMIT).astype(np.float32)


def is_gain_change(features: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Which of (event, input) are clearly just the steady sky, brighter by a tiny share."""
    asinh_sigmas, likeness, _, log_share = features[:, _STEADY_SKY].T
    return (np.sinh(asinh_sigmas) > 3) & (likeness > 0.5) & (log_share < np.log(_GAIN_CHANGE))


def _describe_trial(setup: Setup, trigger: Trigger, view: ClosureView) -> list[float]:
    return [
        np.log(trigger.significance),
        np.log(trigger.false_alarms).clip(min=-_LIMIT),
        np.log(np.count_nonzero(view.by_antenna.closure_response)),
        np.log(len(setup.freq_hz)),
        np.log(len(view.by_matrix.closure)),
        np.log(trigger.width),
    ]


def _describe_spectrum(trigger: Trigger, view: ClosureView) -> list[float]:
    spectrum = view.spectrum[view.spectrum != 0]
    total, n_bands = spectrum.sum(), max(len(spectrum), 1)
    # Bands with no data say nothing of how narrow an event is.
    share = trigger.bands.sum() / trigger.n_live_bands
    filling = total**2 / n_bands / np.maximum((spectrum**2 - 1).sum(), total**2 / n_bands)
    return [
        trigger.narrowband,
        np.log(share),
        np.log(filling),
        np.log(filling * share),
        np.arcsinh(spectrum.max(initial=0) * n_bands / total),
        np.arcsinh(total / n_bands),
    ]


def _describe_closure(sums: ClosureSums) -> list[float]:
    """A point source's closure product is the cube of its amplitude, and its power the square."""
    power = sums.excess_power / np.maximum(sums.power_response, 1e-30)
    expected = (np.maximum(power, 0) ** 1.5 * sums.closure_response).sum()
    return [
        np.arcsinh(sums.closure.sum() / expected),
        np.arcsinh(sums.closure.sum() / np.sqrt(3 * sums.closure_variance.sum())) / 2,
        np.arcsinh(sums.excess_power.sum() / np.sqrt(2 * sums.power_response.sum())) / 2,
    ]


def _describe_antennas(view: ClosureView) -> list[float]:
    """The sky is even against the antennas' noise, or else, if calibrated, in the data's unit."""
    sums, received = view.by_antenna, view.illumination
    closure, response = sums.closure, sums.closure_response
    present = ~np.isnan(received)
    if not present.any():
        return [0.0] * (2 * len(_QUANTILES) + 6)
    error = np.sqrt(sums.closure_variance) / response * response.sum() / closure.sum()
    in_data_unit = received * view.antenna_noise
    in_data_unit /= in_data_unit[present].mean()
    power = relative(sums.excess_power, sums.power_response)
    noise = np.sqrt(np.mean(error[present] ** 2))
    scatters = [values[present].std() for values in (received, in_data_unit, power)]
    least = np.sqrt(max(min(scatters[:2]) ** 2 - noise**2, 0))
    return [
        *np.arcsinh(np.quantile(received[present], _QUANTILES)),
        *np.arcsinh(np.quantile(in_data_unit[present], _QUANTILES)),
        *np.log(np.add([*scatters, noise, least], 0.05)),
        np.log(power[present].max().clip(min=1) / present.sum()),
    ]


def _describe_steady_sky(steady: SteadyLikeness, width: int) -> list[float]:
    """How far the event is the steady sky scaled: by one factor, or by one for each antenna."""
    excess = np.float64(steady.excess_power)
    return [
        np.arcsinh(steady.overlap),
        steady.overlap / np.sqrt(excess),
        np.arcsinh(steady.antenna_chi2 / excess),
        np.log(excess / steady.steady_power / width) / 2,  # the share that changed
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
