"""The numbers from which the default network labels a finding of either search.

None depends on the flux unit or on the cut. What cannot be measured is 0, and each group that may
be missing has a number that says whether it is.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from triflare.classify.findings import Finding
from triflare.classify.steady_sources import measure_rise
from triflare.core.robust import MEDIAN_SIGMAS
from triflare.core.visibilities import Setup
from triflare.measure.closure_view import ClosureSums, ClosureView, relative
from triflare.measure.light_curve import LightCurve
from triflare.measure.measurements import Measurement
from triflare.measure.positions import ORIGINS
from triflare.measure.steady_sky import SteadyLikeness

if TYPE_CHECKING:
    from triflare.classify.findings import Measured

FEATURES = "findings"
Features = dict[str, float]
_QUANTILES = (0, 0.15, 0.5, 0.85, 1)
_LIMIT = 10.0
_OUTSHINES = 3.0
_NO_LIKENESS = SteadyLikeness(*[np.nan] * 5)
_NARROWEST = 1 / 16  # of the band: that of the image search's windows
_SIDE_LOBES = 10.0  # the highest in a field are within this factor of their source
_SMALL_SHARE = 0.01  # changes well below this count as none


def describe(setup: Setup, finding: Finding) -> Features:
    """By name, without units, and each within +-10."""
    measured = finding.basis
    with np.errstate(all="ignore"):
        by_closure = {
            "sub_bands": np.log(len(setup.freq_hz)),
            "matrices": np.log(len(measured.view.by_matrix.closure)),
            "never_returns": _never_returns(setup, measured),
            **_describe_spectrum(measured),
            **_describe_closure(measured.view.by_matrix),
            **_describe_antennas(measured.view),
            **_describe_steady_sky(measured),
        }
        features = {
            **_describe_trial(setup, measured),
            **_describe_origin(finding),
            **_describe_focus(measured),
            **_describe_brightness(measured),
            **_describe_what_else_changed(measured),
            **_describe_light_curve(measured.curve),
            # Of an image's peak, which is often too faint to close, the focus says more.
            **(by_closure if isinstance(measured, Measurement) else dict.fromkeys(by_closure, 0.0)),
        }
    values = np.nan_to_num(np.array(list(features.values()), float)).clip(-_LIMIT, _LIMIT)
    return dict(zip(features, values.tolist(), strict=True))


def feature_vector(setup: Setup, finding: Finding) -> NDArray[np.float32]:
    return np.array(list(describe(setup, finding).values()), np.float32)


def _describe_trial(setup: Setup, measured: Measured) -> Features:
    trigger = measured.trigger
    return {
        "by_image": not isinstance(measured, Measurement),
        "significance": np.log(min(trigger.significance, 1000)),
        "false_alarms": np.arcsinh(np.log(max(trigger.false_alarms, 1e-30)) / 3),
        "beyond_chance": np.clip(-np.log10(max(trigger.false_alarms, 1e-30)), 1, 4),
        "antennas": np.log(np.count_nonzero(measured.view.by_antenna.closure_response)),
        "band_share": np.log(max(len(measured.bands) / len(setup.freq_hz), _NARROWEST)),
    }


def _describe_origin(finding: Finding) -> Features:
    location = finding.basis.location
    return {f"from_{origin}": location.origin == origin for origin in ORIGINS} | {
        "not_a_source": location.vetoed or bool(location.body),
        "motion": np.arcsinh(location.motion_sigmas / 3),
        "rival_in_field": np.log1p(finding.rival_in_field) * isinstance(finding.basis, Measurement),
        "rival_elsewhere": np.log1p(finding.rival_elsewhere),
        "rival_unplaced": np.log1p(finding.rival_unplaced),
        "rival_is_as_strong": 0.5 < finding.rival_elsewhere < _SIDE_LOBES,
        "twins": np.log1p(finding.twins),
    }


def _describe_focus(measured: Measured) -> Features:
    """How much like one point it is. Noise alone scatters the antennas by `antenna_error`."""
    focus = measured.focus
    return {
        "focus_snr": np.log(np.clip(focus.snr / measured.trigger.significance, 0.3, 10)),
        "explained": np.clip(focus.explained, 0, 2),
        "unevenness": np.arcsinh(5 * focus.unevenness),
        "phase_scatter": np.arcsinh(5 * focus.phase_scatter_rad),
        "antenna_error": np.arcsinh(5 * focus.antenna_error),
        "bend": np.arcsinh(5 * focus.bend_rad),
        "bend_sigmas": np.arcsinh(np.clip(focus.bend_sigmas, 0, 30) / 3),
    }


def _describe_brightness(measured: Measured) -> Features:
    brightness = measured.brightness
    flux = np.float64(brightness.flux)
    return {
        "has_flux": np.isfinite(flux),
        "steady_flux": np.arcsinh(brightness.steady_flux / flux),
        "nearby_flux": np.arcsinh(brightness.nearby_flux / flux),
        "rise": np.log(np.clip(measure_rise(measured), 0.003, 3) / 3),
        "own_scatter": np.arcsinh(10 * brightness.scatter / flux),
    }


def _describe_what_else_changed(measured: Measured) -> Features:
    """The other steady sources, and the scale of all the data."""
    others, scale, brightness = measured.others, measured.scale, measured.brightness
    share = np.float64(brightness.flux) / max(brightness.nearby_flux, 0)
    return {
        "has_others": np.isfinite(others.change),
        "others": np.log1p(others.count),
        "others_change": np.arcsinh(np.clip(others.change, -1, 1) / _SMALL_SHARE),
        "others_upset": np.arcsinh(np.clip(abs(others.change), 0, 3) / (10 * _SMALL_SHARE)),
        "others_change_sigmas": np.arcsinh(others.change / np.hypot(others.error, others.scatter)),
        "others_change_over_own": np.arcsinh(3 * others.change / share),
        "others_scatter_over_own": np.arcsinh(10 * others.scatter / share),
        "scale_change": np.arcsinh(np.clip(scale.change, -1, 3) / _SMALL_SHARE),
        "scale_change_sigmas": np.arcsinh(np.divide(scale.change, scale.scatter)),
        "noise_change": np.arcsinh(np.clip(scale.noise_change, -1, 10) / (10 * _SMALL_SHARE)),
        "noise_follows_scale": _agreement(scale.noise_change, scale.change),
        "all_rises_alike": _agreement(scale.noise_change, scale.change)
        * _agreement(measure_rise(measured), scale.change),
        "others_rise_alike": _agreement(others.change, measure_rise(measured)),
        "noise_over_scale": np.divide(scale.noise_change, abs(scale.change) + 0.03).clip(-2, 2),
    }


def _agreement(share: float, other: float) -> float:
    """1 for two changes that are equal and not tiny, and near 0 if one is twice the other."""
    return np.exp(-4 * np.log(np.divide(share, other)) ** 2) * min(abs(other) / 0.05, 1)


def _describe_spectrum(measured: Measured) -> Features:
    spectrum = measured.view.spectrum[measured.view.spectrum != 0]
    total, n_bands = spectrum.sum(), max(len(spectrum), 1)
    filling = total**2 / n_bands / np.maximum((spectrum**2 - 1).sum(), total**2 / n_bands)
    searched = 1.0
    if isinstance(measured, Measurement):  # bands with no data say nothing of how narrow it is
        searched = measured.trigger.bands.sum() / measured.trigger.n_live_bands
    return {
        "stands_out_of_band": isinstance(measured, Measurement) and measured.trigger.narrowband,
        "searched_share": np.log(searched),
        "filling": np.log(filling),
        "filled_share": np.log(filling * searched),
        "spectral_peak": np.arcsinh(spectrum.max(initial=0) * n_bands / total),
        "snr_in_a_band": np.arcsinh(total / n_bands),
    }


def _describe_closure(sums: ClosureSums) -> Features:
    """A point source's closure product is the cube of its amplitude, and its power the square."""
    power = sums.excess_power / np.maximum(sums.power_response, 1e-30)
    expected = (np.maximum(power, 0) ** 1.5 * sums.closure_response).sum()
    closure, excess = sums.closure.sum(), sums.excess_power.sum()
    return {
        "closes": np.arcsinh(closure / expected),
        "closure_sigmas": np.arcsinh(closure / np.sqrt(3 * sums.closure_variance.sum())) / 2,
        "power_sigmas": np.arcsinh(excess / np.sqrt(2 * sums.power_response.sum())) / 2,
    }


def _describe_antennas(view: ClosureView) -> Features:
    """The sky is even against the antennas' noise, or else, if calibrated, in the data's unit."""
    sums, received = view.by_antenna, view.illumination
    closure, response = sums.closure, sums.closure_response
    present = ~np.isnan(received) | np.isnan(received).all()
    error = np.sqrt(sums.closure_variance) / response * response.sum() / closure.sum()
    in_data_unit = received * view.antenna_noise
    in_data_unit /= in_data_unit[present].mean()
    power = relative(sums.excess_power, sums.power_response)
    by_antenna = {"received": received, "received_flux": in_data_unit, "power": power}
    scatters = {f"{name}_scatter": values[present].std() for name, values in by_antenna.items()}
    noise = np.sqrt(np.mean(error[present] ** 2))
    least = min(scatters["received_scatter"], scatters["received_flux_scatter"])
    scatters |= {"received_error": noise, "uneven": np.sqrt(max(least**2 - noise**2, 0))}
    features = {name: np.log(scatter + 0.05) for name, scatter in scatters.items()}
    for name in "received", "received_flux":
        quantiles = np.arcsinh(np.quantile(by_antenna[name][present], _QUANTILES))
        features |= {f"{name}_{q:.0%}": v for q, v in zip(_QUANTILES, quantiles, strict=True)}
    return features | {"top_antenna": np.log(power[present].max().clip(min=1) / present.sum())}


def _describe_steady_sky(measured: Measured) -> Features:
    """How far a closure trigger is the steady sky scaled: by one factor, or by one an antenna."""
    steady, width, mean_weight = _NO_LIKENESS, 1, 0.0
    if isinstance(measured, Measurement):
        steady, width, mean_weight = measured.steady, measured.trigger.width, measured.mean_weight
    excess = np.float64(steady.excess_power)
    # An event that outshines the steady sky is itself most of what was taken for that.
    overlap, chi2 = np.multiply([steady.overlap, steady.antenna_chi2], steady.share < _OUTSHINES)
    likeness = overlap / np.sqrt(excess)
    is_tiny = 1 / (1 + (steady.share / (2 * _SMALL_SHARE)) ** 2)
    return {
        "steady_sigmas": np.arcsinh(overlap),
        "steady_likeness": likeness,
        "gain_likeness": np.arcsinh(chi2 / excess),
        "steady_share": np.log(excess / steady.steady_power / width) / 2,
        "flicker_of_gains": np.clip(overlap / 3 - 0.5, 0, 1)
        * is_tiny
        * np.clip(likeness / 0.4, 0, 1),
        "mean_weight": mean_weight,
    }


def _never_returns(setup: Setup, measured: Measured) -> bool:
    """Whether it is still high at an end of its light curve, though the scan goes on."""
    steps, pulse = measured.curve.steps, measured.curve.pulse
    scan = setup.scan_of(steps.start)
    return scan.start < steps.start == pulse.start or pulse.stop == steps.stop < scan.stop


def _describe_light_curve(curve: LightCurve) -> Features:
    """How far the flux falls on each side, as shares of the pulse's height above the lower."""
    first, stop = curve.pulse.start - curve.steps.start, curve.pulse.stop - curve.steps.start
    parts = curve.flux[:first], curve.flux[first:stop], curve.flux[stop:]
    before, pulse, after = (part[~np.isnan(part)] for part in parts)
    level, beside = pulse.sum() / len(pulse), np.concatenate([before, after])
    falls = [level - np.median(side) if len(side) else 0 for side in (before, after)]
    height = max(falls)
    scatter = (
        np.median(np.abs(beside - np.median(beside))) / MEDIAN_SIGMAS if len(beside) else np.nan
    )
    return {
        "height": np.arcsinh(height),
        "returns": np.arcsinh(np.divide(min(falls), height)),
        "deepest": np.arcsinh(np.divide(level - beside.min(initial=level), height)),
        "restless": np.log(scatter + 0.5),
        "steps_beside": np.log1p(min(len(before), len(after))),
        "width": np.log(len(curve.pulse)),
    }
