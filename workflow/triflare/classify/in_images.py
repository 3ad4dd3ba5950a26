"""Label what the image search found, and join it with the closure search's rows.

A trigger that images to one point in the field is in the sky, so only chance and the steady flux
at its place are left to judge.
"""

from bisect import bisect_left
from collections.abc import Sequence
from math import isnan, nan

import erfa
import numpy as np

from triflare.core.candidates import Candidate
from triflare.core.visibilities import SECONDS_PER_DAY, Setup
from triflare.measure.in_images import ImageMeasurement
from triflare.sky.variation import LEAST_VARIATION

_RINGING = 0.5  # of its significance: closure rows beside a pulse that are fainter are its echoes
_FLANK_WIDTHS = 3


def is_wander(measurement: ImageMeasurement) -> bool:
    """Whether the steady sources about it wander by as much."""
    return measurement.brightness.flux < LEAST_VARIATION * measurement.brightness.nearby_flux


def label_image_trigger(setup: Setup, measurement: ImageMeasurement) -> Candidate:
    """p_noise is F / (1 + F) for F false alarms: the odds of chance against one real event."""
    trigger, location = measurement.trigger, measurement.location
    p_noise = trigger.false_alarms / (1 + trigger.false_alarms)
    label, remark = "transient", "it images to one point in the field"
    if p_noise > 0.5:
        label, remark = "noise", "chance gives a peak this high in most observations"
    elif measurement.brightness.flux < measurement.brightness.steady_flux:
        share = measurement.brightness.flux / measurement.brightness.steady_flux
        label, remark = "variable", f"a steady source that brightens by {share:.0%}"
    return Candidate(
        mjd=measurement.curve.mjd,
        width_s=measurement.curve.width_s,
        freq_lo_mhz=float(setup.edges_hz[0, measurement.bands[0]] / 1e6),
        freq_hi_mhz=float(setup.edges_hz[1, measurement.bands[-1]] / 1e6),
        dm=measurement.dm,
        significance=trigger.significance,
        false_alarms=trigger.false_alarms,
        label=label,
        p_transient=1 - p_noise,
        p_rfi=0.0,
        p_noise=p_noise,
        p_transient_std=nan,
        ra_deg=location.ra_deg,
        dec_deg=location.dec_deg,
        position_error_deg=location.error_deg,
        remark=remark,
        found_by="image",
    )


def find_counterparts(
    setup: Setup,
    closure_rows: Sequence[tuple[Candidate, bool]],
    imaged: Sequence[ImageMeasurement],
) -> list[int | None]:
    """For each closure row, with whether it was vetoed, the imaged event that it is, if any."""
    order = sorted(range(len(imaged)), key=lambda index: imaged[index].first_mjd)
    starts = [imaged[index].first_mjd for index in order]
    longest = max((each.last_mjd - each.first_mjd for each in imaged), default=0)
    step_days = np.median(setup.step_s) / SECONDS_PER_DAY
    counterparts = []
    for row, vetoed in closure_rows:
        slack = (1 + _FLANK_WIDTHS) * row.width_s / SECONDS_PER_DAY + step_days
        first, stop = (
            bisect_left(starts, mjd) for mjd in (row.mjd - slack - longest, row.mjd + slack)
        )
        same = [i for i in order[first:stop] if not vetoed and _is_same(setup, row, imaged[i])]
        counterparts.append(
            min(same, key=lambda i: abs(imaged[i].curve.mjd - row.mjd), default=None)
        )
    return counterparts


def _is_same(setup: Setup, row: Candidate, imaged: ImageMeasurement) -> bool:
    gap_s = max(imaged.first_mjd - row.mjd, row.mjd - imaged.last_mjd) * SECONDS_PER_DAY
    touches = gap_s <= (row.width_s + np.median(setup.step_s)) / 2
    # No closure statistic is more significant than the coherent sum of the same event.
    snr = imaged.trigger.thermal_snr * min(1, row.width_s / imaged.curve.width_s) ** 0.5
    if not touches and (gap_s > _FLANK_WIDTHS * row.width_s or row.significance > _RINGING * snr):
        return False
    if isnan(row.ra_deg):
        low_mhz, high_mhz = setup.edges_hz[[0, 1], [imaged.bands[0], imaged.bands[-1]]] / 1e6
        return row.significance < snr and row.freq_lo_mhz < high_mhz and low_mhz < row.freq_hi_mhz
    place = imaged.location
    apart_deg = np.degrees(
        erfa.seps(*np.radians([row.ra_deg, row.dec_deg, place.ra_deg, place.dec_deg]))
    )
    return apart_deg < 3 * np.hypot(row.position_error_deg, place.error_deg) + imaged.beam_deg
