"""The flux that the closure search reaches in a field, from its noise and its threshold."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import to_matrix
from triflare.core.fields import Field
from triflare.core.geometry import field_radius_deg, half_power_radius_rad
from triflare.core.limits import MISMATCH, Limit, disc_area_deg2
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S, VisibilitySource
from triflare.detect.methods import METHODS
from triflare.detect.triggers import Detections
from triflare.filters.bank import TimeFilter, TrialSeries
from triflare.filters.filtered import FilteredTrials
from triflare.filters.noise import measure_inverse_rms

_MOST_STEPS, _SAMPLED_BANDS = 256, 3
_WIDEST_GROUP_HZ = 12.5e6  # uncalibrated delays spoil wider ones


def closure_limits(source: VisibilitySource, field: Field, found: Detections) -> Iterator[Limit]:
    """A source of s_ij sigmas on each baseline gives M sub-bands and polarisations the score
    z = sqrt(2 M sum (s_ij s_jk s_ki)^2), over the triangles. The limit follows from the flux at
    which that is the threshold."""
    setup, method = source.setup, METHODS[found.settings.method]
    searched = field.steps[np.isfinite(found.peak_significance[field.steps])]
    scan = max(field.scans(setup), key=lambda scan: np.isin(scan, searched).sum())
    steps = scan[max(len(scan) - _MOST_STEPS, 0) // 2 :][:_MOST_STEPS]
    bank = method.time_filters(len(steps), found.settings.max_width_steps, dense=False)
    if not len(searched) or not (cubes := _sample_bands(source, steps, bank)).all():
        return
    fluxes = (found.threshold**2 / (2 * np.prod(setup.shape[:2]) * cubes)) ** (1 / 6)
    fluxes /= _gain_of_averaging(source, steps[len(steps) // 2]) if method.averages_subbands else 1
    radius_rad = half_power_radius_rad(setup.freq_hz.mean(), setup.dish_diameter_m)
    exposure_s, step_s = float(setup.step_s[searched].sum()), float(np.median(setup.step_s[steps]))
    area = disc_area_deg2(radius_rad) if np.isfinite(radius_rad) else np.nan
    for each, flux in zip(bank, (MISMATCH * fluxes).tolist(), strict=True):
        yield Limit(int(field.steps[0]), "closure", each.width * step_s, flux, exposure_s, area)


def _sample_bands(
    source: VisibilitySource, steps: range, bank: list[TimeFilter]
) -> NDArray[np.float64]:
    """(filter,) the sum of (s_ij s_jk s_ki)^2 for a flux of 1, in the median of a few sub-bands."""
    n_bands, _, _, n_baselines = source.setup.shape
    series = [TrialSeries(each, steps[:: each.bin_steps]) for each in bank]
    variances = np.array([(1 / f.pulse_bins + 1 / sum(f[2:])) / f.bin_steps for f in bank])
    trials, cubes = FilteredTrials(series, n_baselines), []
    for band in np.unique((np.arange(_SAMPLED_BANDS) + 0.5) * n_bands // _SAMPLED_BANDS):
        data, weight = source.read(int(band), 0, steps.start, steps.stop)
        inverse_rms = measure_inverse_rms(data, weight)
        trials.fill(data, weight, steps.start, inverse_rms)
        usual = weight[weight.any(axis=1)].mean(axis=0, dtype=float) if weight.any() else 0.0
        squares = (
            trials.downweight_excess() / variances[:, None] * usual * inverse_rms.astype(float) ** 2
        )
        matrices = to_matrix(np.nan_to_num(squares))
        cubes.append(np.sum(matrices @ matrices * matrices, axis=(1, 2)) / 6)
    return np.median(cubes, axis=0)


def _gain_of_averaging(source: VisibilitySource, step: int) -> float:
    """Groups of n sub-bands reach n^(1/3) times fainter, times what smearing leaves of a source."""
    setup = source.setup
    lengths_m = np.linalg.norm(source.read_uvw(step)[:, :2], axis=1)
    delays_s = (
        lengths_m[lengths_m > 0] * np.radians(field_radius_deg(setup)) / SPEED_OF_LIGHT_M_S / 2
    )
    sizes = 2 ** np.arange(len(setup.freq_hz).bit_length())
    width_hz = sizes * np.median(setup.bandwidth_hz)
    if not len(delays_s):
        return 1.0
    gains = sizes ** (1 / 3) * np.sinc(np.outer(width_hz, delays_s)).mean(axis=1)
    return float(np.nanmax(gains[(sizes == 1) | (width_hz <= _WIDEST_GROUP_HZ)], initial=0.1))
