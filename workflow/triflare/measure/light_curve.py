"""A trigger's light curve and dynamic spectrum, and the extent that they give it."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.robust import MEDIAN_SIGMAS
from triflare.core.visibilities import Setup, VisibilitySource
from triflare.detect.scores import add_scores
from triflare.detect.trials import delay_steps
from triflare.detect.triggers import Trigger
from triflare.measure.cutouts import Cutout

_MIN_MARGIN_STEPS = 12
_MARGIN_WIDTHS = 3
_FAINT_SIGMAS = 8.0
_CLEAR_SIGMAS = 5.0  # a difference that noise does not make


@dataclass(frozen=True)
class LightCurve:
    steps: range  # of the observation, or along the field in images; at the top of the band
    flux: NDArray[np.float32]  # (step,) the trigger's bands together, in sigmas; NaN where missing
    pulse: range  # the steps above half of the pulse's height
    centre: float  # counted as `steps` are
    mjd: float  # of the centre
    width_s: float  # of the pulse


def measure_light_curve(
    source: VisibilitySource, cutout: Cutout, template: NDArray[np.complex64]
) -> LightCurve:
    """Project the unfiltered steps around a trigger on its template T, from `view_closure`.

    flux(t) = Re sum conj(T) (V(t) - mean V) over baselines, polarisations and bands, divided by
    its noise, and less its trend and level away from the pulse.
    """
    setup, trigger = source.setup, cutout.trigger
    steps, trial = _choose_steps(setup, trigger)
    spectra = _project_bands(source, cutout, template, np.flatnonzero(trigger.bands))
    flux = _level_off(_add(spectra, axis=0)[None], trial)[0]
    # A faint pulse is about as wide as its filter; further out its curve is the steady sky's.
    slack = max(2, trigger.width) if trigger.significance < _FAINT_SIGMAS else len(steps)
    nearby = (
        np.abs(np.arange(len(steps)) - trial.start - (trigger.width - 1) / 2)
        < trigger.width / 2 + slack
    )
    above_half = find_half_maximum(np.where(nearby, flux, np.nan), trial)
    heights = np.fmax(flux[above_half], 0) + 1e-6
    centre = float(np.average(steps[above_half], weights=heights))
    pulse, mjd = steps[above_half], float(np.interp(centre, steps, setup.mjd[steps]))
    return LightCurve(steps, flux, pulse, centre, mjd, float(setup.step_s[pulse].sum()))


def measure_dynamic_spectrum(
    source: VisibilitySource, cutout: Cutout, template: NDArray[np.complex64]
) -> NDArray[np.float32]:
    """(band, step) the light curve of every band, in sigmas; NaN where missing."""
    return _project_bands(source, cutout, template, np.arange(len(source.setup.freq_hz)))


def find_half_maximum(values: NDArray, seed: slice) -> slice:
    """The stretch of values, in sigmas, about `seed`'s highest that is above half the height.

    Noise may dip below that inside the stretch, but a clear gap ends it.
    """
    seeded = np.nan_to_num(values[seed], nan=-np.inf)
    if not seeded.max() > 0:
        return seed
    anchor, stretch = seed.start + int(seeded.argmax()), seed
    for _ in range(3):
        half = max(np.nanmean(values[stretch]), values[anchor] - _CLEAR_SIGMAS, 0) / 2
        gains = np.where(values < half - _CLEAR_SIGMAS, -len(values) * 1e3 * half, values - half)
        surplus = np.concatenate([[0], np.nancumsum(gains, dtype=np.float64)])
        first = anchor - int(surplus[anchor::-1].argmin())
        stretch = slice(first, anchor + 1 + int(surplus[anchor + 1 :].argmax()))
    return stretch


def _choose_steps(setup: Setup, trigger: Trigger) -> tuple[range, slice]:
    """The steps of a light curve, and which of them are the trigger's."""
    scan = setup.scan_of(trigger.start)
    margin = max(_MIN_MARGIN_STEPS, _MARGIN_WIDTHS * trigger.width)
    first = max(trigger.start - margin, scan.start)
    steps = range(first, min(trigger.start + trigger.width + margin, scan.stop))
    return steps, slice(trigger.start - first, trigger.start - first + trigger.width)


def _project_bands(
    source: VisibilitySource,
    cutout: Cutout,
    template: NDArray[np.complex64],
    bands: NDArray[np.intp],
) -> NDArray[np.float32]:
    """(band, step) dedispersed. A band outside the trigger takes the nearest one's template."""
    setup, trigger = source.setup, cutout.trigger
    scan, (steps, trial) = setup.scan_of(trigger.start), _choose_steps(setup, trigger)
    shifts = np.rint(delay_steps(setup, trigger.dm, scan.start)).astype(int)
    own_bands = np.flatnonzero(trigger.bands)
    curves = np.full((len(bands), setup.shape[1], len(steps)), np.nan, np.float32)
    for curve, band in zip(curves, bands.tolist(), strict=True):
        start, stop = steps.start + shifts[band], min(steps.stop + shifts[band], scan.stop)
        row = np.abs(own_bands - band).argmin()
        for polarisation in range(setup.shape[1] if start < stop else 0):
            where = row, polarisation
            beam = template[where] * cutout.variance[where]
            data, weight = source.read(band, polarisation, start, stop)
            projected = _project(data, weight, cutout.inverse_rms[where], beam)
            if not trigger.bands[band]:  # the noise was another band's
                projected /= _median(np.abs(projected)[None]).item() / MEDIAN_SIGMAS or 1
            curve[polarisation, : stop - start] = projected
    return _level_off(_add(curves, axis=1), trial)


def _add(sigmas: NDArray[np.float32], axis: int) -> NDArray[np.float32]:
    return add_scores(np.moveaxis(sigmas, axis, 0))


def _level_off(rows: NDArray[np.float32], trial: slice) -> NDArray[np.float32]:
    """Subtract each row's trend and level away from the trial. A trend counts as far as both
    sides show it, so that a step or a pulse's tail is left as it is."""
    slopes = [np.zeros((len(rows), 1), np.float32) for _ in range(3)]
    for index, side in enumerate((rows[:, : trial.start], rows[:, trial.stop :])):
        if lag := side.shape[1] // 2:
            slopes[index] = np.nan_to_num(_median(side[:, lag:] - side[:, :-lag]) / lag)
    rows = rows - _median(np.hstack(slopes)) * np.arange(rows.shape[1], dtype=np.float32)
    return rows - _median(np.delete(rows, trial, axis=1))


def _median(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """(row, 1) the lower median of the known values, without np.nanmedian's warnings and cost."""
    middle = np.maximum(np.count_nonzero(~np.isnan(rows), axis=1) - 1, 0) // 2
    return np.sort(rows, axis=1)[np.arange(len(rows)), middle, None]  # NaN sorts last


@partial(kernel, fastmath={"reassoc", "contract"})
def _project(
    data: NDArray[np.complex64],
    weight: NDArray[np.float32],
    inverse_rms: NDArray[np.float32],
    beam: NDArray[np.complex64],
) -> NDArray[np.float32]:
    """(step,) the real part of beam* . (data less each baseline's mean), in sigmas."""
    along = np.empty(data.shape, np.float32)
    mean, total = np.zeros_like(inverse_rms), np.full_like(inverse_rms, 1e-37)
    for step in range(len(data)):
        for baseline in range(len(beam)):
            value, pointing = data[step, baseline], beam[baseline]
            along[step, baseline] = value.real * pointing.real + value.imag * pointing.imag
            mean[baseline] += weight[step, baseline] * along[step, baseline]
            total[baseline] += weight[step, baseline]
    mean /= total
    beam_power = beam.real**2 + beam.imag**2
    result = np.empty(len(data), np.float32)
    for step in range(len(data)):
        signal = variance = np.float32(0)
        for baseline in range(len(beam)):
            per_sigma = inverse_rms[baseline] * np.sqrt(weight[step, baseline])
            signal += per_sigma * (along[step, baseline] - mean[baseline])
            variance += beam_power[baseline] * (per_sigma > 0)
        result[step] = signal / np.sqrt(variance / 2)
    return result
