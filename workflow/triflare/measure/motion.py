"""Recognise a source that moves from one step to the next.

In V(t + 1) conj(V(t)) the antennas' gains and side lobes cancel. What is left of one source is the
fringe of a point at the offset by which it moved. So motion is seen in raw data too.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from triflare.core.geometry import axes_about
from triflare.core.jit import kernel
from triflare.core.visibilities import (
    EARTH_RAD_S,
    SECONDS_PER_DAY,
    SPEED_OF_LIGHT_M_S,
    VisibilitySource,
)
from triflare.measure.cutouts import Cutout
from triflare.measure.fitting import fit_peak, position_error_rad
from triflare.measure.fringes import Fringes, phasor
from triflare.measure.imaging import Imager
from triflare.measure.positions import Location
from triflare.measure.support import chance_of_fit

_MARGIN_STEPS = 8  # on each side, for the steady level
_NEAR_STEPS = 3  # the three steps lie this close to the event's centre
_MOST_VALUES = 100_000  # of one step
_LIT_SIGMAS = 4.0  # of a step's power, and of the peak in each of the two products
_OVER_LASTING = 2.0
_LEAST_LOST = 0.15  # of the correlation of neighbouring steps
_FASTEST_RAD_S, _WIDEST_RAD = np.radians(2), 0.5
_LEAST_MOVE_RAD = 0.4  # rms phase over the baselines
_MOST_PIXELS = 768
_LIKE_THE_GROUND = 0.3  # of its rate against the sky
_GEOSTATIONARY_RAD = np.radians(20)  # further from the equator, nothing in the sky has that rate
SLOWEST_RAD_S = EARTH_RAD_S / 4  # satellites are faster, and the ionosphere is slower
_FASTEST_FIXED_RAD_S = 3 * EARTH_RAD_S  # of a point of the sky or the ground, against another


def find_motion(
    source: VisibilitySource,
    cutout: Cutout,
    centre: int,
    direction: NDArray[np.float64],
    location: Location,
    max_chance: float,
) -> Location:
    """The location, as `moving` if three steps about the centre show the same move twice.

    `direction` is the event's (3,) in the uvw frame, or NaN. Without it, the part of the motion
    that the array's plane shows gives a lower limit to the rate.
    """
    setup, scan = source.setup, source.setup.scan_of(centre)
    window = range(
        max(centre - _MARGIN_STEPS, scan.start), min(centre + _MARGIN_STEPS + 1, scan.stop)
    )
    steps = _choose_steps(source, cutout, window, centre)
    if steps is None:
        return location
    is_placed = np.isfinite(direction).all()
    products = _multiply(source, cutout, window, steps)
    if not products or not all(each.variance.any() for each in products):
        return location
    if is_placed:  # its fringes turn with the sky
        turn_m = np.nan_to_num(source.read_uvw(steps[2]) - source.read_uvw(steps[0])) / 2
        turns = np.outer(products[0].freq_hz, turn_m @ (direction - (0, 0, 1))) / SPEED_OF_LIGHT_M_S
        products = [replace(each, values=each.values * phasor(-turns)) for each in products]
    axes = axes_about(direction if is_placed else _normal(products[0]))
    first, second = (replace(each, uvw=each.uvw @ axes.T) for each in products)
    both = replace(first, values=first.values + second.values, variance=2 * first.variance)
    step_s = np.ptp(setup.mjd[steps]) * SECONDS_PER_DAY / 2
    imager = Imager(both)
    peaks = imager.find_peaks(
        min(_FASTEST_RAD_S * step_s, _WIDEST_RAD, imager.reach(_MOST_PIXELS)), 1
    )
    if not peaks:
        return location
    fit = fit_peak(both, peaks[0].offset)
    clearest = min(each.toward(fit.offset).significance for each in (first, second))
    if clearest < max(_LIT_SIGMAS, fit.fringes.significance / 4) or chance_of_fit(fit) > max_chance:
        return location
    fixed_rad = step_s * (SLOWEST_RAD_S if is_placed else _FASTEST_FIXED_RAD_S)
    moved_rad = np.hypot(*fit.offset)
    sigmas = max(moved_rad - fixed_rad, 0) / position_error_rad(fit, [], 0)
    if sigmas < _LIT_SIGMAS or moved_rad * fit.slopes.max() < _LEAST_MOVE_RAD:
        return location
    dec_rad = setup.phase_centre_rad[centre, 1]
    over_ground_rate = moved_rad / (step_s * EARTH_RAD_S * np.cos(dec_rad))
    is_ground = abs(over_ground_rate - 1) < _LIKE_THE_GROUND and abs(dec_rad) > _GEOSTATIONARY_RAD
    if location.origin == "field" and is_ground:  # that is interference at the same time
        return location
    return location.moving(moved_rad / step_s, min(sigmas, clearest), at_least=not is_placed)


def _list_rows(source: VisibilitySource, cutout: Cutout) -> list[tuple[int, int]]:
    """Rows of the cutout, each with its band: the brightest, as far as they are affordable."""
    power = np.sum(np.abs(cutout.filtered) ** 2 - cutout.variance, axis=(1, 2))
    rows = np.argsort(-power)[: max(_MOST_VALUES // cutout.filtered[0].size, 1)]
    bands = np.flatnonzero(cutout.trigger.bands)
    return [(row, int(bands[row])) for row in sorted(rows)]


def _choose_steps(
    source: VisibilitySource, cutout: Cutout, window: range, centre: int
) -> range | None:
    """Three in a row that all show the event, with fringes that change between them."""
    first = max(centre - _NEAR_STEPS, window.start) - window.start
    near = window[first : centre + _NEAR_STEPS + 1 - window.start]
    if len(near) < 3:
        return None
    sums = np.zeros((4, len(window)))
    for row, band in _list_rows(source, cutout):
        for polarisation in range(source.setup.shape[1]):
            data, weight = source.read(band, polarisation, window.start, window.stop)
            where = row, polarisation
            values = _level(data, weight, cutout.inverse_rms[where], 0, len(window))
            _add_powers(values, cutout.variance[where], sums)
    # What is there all the time, such as a signal that is fixed to the ground, is not the event.
    lasting = max(np.quantile(sums[0], 0.25), 0)
    excess, variance, real, imag = sums[:, first : first + len(near)]
    sigmas = (excess - _OVER_LASTING * lasting) / np.sqrt(variance.clip(min=1e-30))
    start = int(np.minimum.reduce([sigmas[:-2], sigmas[1:-1], sigmas[2:]]).argmax())
    if sigmas[start : start + 3].min() < _LIT_SIGMAS:
        return None
    power = np.sqrt(excess[start : start + 2] * excess[start + 1 : start + 3])
    lost = power - np.hypot(real, imag)[start : start + 2]
    is_at_rest = lost < np.maximum(_LEAST_LOST * power, 2 * np.sqrt(variance[start : start + 2]))
    return None if is_at_rest.any() else near[start : start + 3]


def _multiply(
    source: VisibilitySource, cutout: Cutout, window: range, steps: range
) -> list[Fringes]:
    """The products of the second step with the first, and of the third with the second."""
    setup, rows = source.setup, _list_rows(source, cutout)
    products = np.zeros((2, len(rows), *cutout.filtered.shape[1:]), np.complex64)
    for index, (row, band) in enumerate(rows):
        for polarisation in range(setup.shape[1]):
            data, weight = source.read(band, polarisation, window.start, window.stop)
            where, first = (row, polarisation), steps.start - window.start
            values = _level(data, weight, cutout.inverse_rms[where], first, 3)
            products[:, index, polarisation] = (
                values[1:] * values[:-1].conj() * cutout.variance[where]
            )
    # A bright event is as noisy as its own power, in any direction but its own.
    products /= np.abs(products).mean() + 1e-30
    bands = np.array([band for _, band in rows])
    uvw_m = np.broadcast_to(source.read_uvw(steps[1]), (len(bands), setup.shape[3], 3))
    fringes = []
    for values in products:
        variance = np.mean(np.abs(values) ** 2, axis=(0, 1)) * (values != 0)
        fringes.append(Fringes.from_bands(setup, bands, values, variance, uvw_m))
    return fringes if np.array_equal(fringes[0].freq_hz, fringes[1].freq_hz) else []


def _normal(fringes: Fringes) -> NDArray[np.float64]:
    """(3,) to the array's plane, in the uvw frame."""
    return np.linalg.eigh(fringes.uvw[0].T @ fringes.uvw[0])[1][:, 0]


@partial(kernel, fastmath={"reassoc", "contract"})
def _level(data: NDArray, weight: NDArray, inverse_rms: NDArray, first: int, count: int) -> NDArray:
    """(count, baseline) some steps, less the mean of all, in units of their noise."""
    mean, total = np.zeros(data.shape[1], np.complex64), np.full(data.shape[1], 1e-37, np.float32)
    for step in range(len(data)):
        for baseline in range(data.shape[1]):
            value, share = data[step, baseline], weight[step, baseline]
            mean[baseline] += complex(share * value.real, share * value.imag)
            total[baseline] += share
    values = np.empty((count, data.shape[1]), np.complex64)
    for step in range(count):
        for baseline in range(data.shape[1]):
            value, level = data[first + step, baseline], mean[baseline]
            scale = inverse_rms[baseline] * np.sqrt(weight[first + step, baseline])
            real, imag = level.real / total[baseline], level.imag / total[baseline]
            values[step, baseline] = complex(
                (value.real - real) * scale, (value.imag - imag) * scale
            )
    return values


@partial(kernel, fastmath={"reassoc", "contract"})
def _add_powers(values: NDArray, trust: NDArray, sums: NDArray) -> None:
    """Add to (4, step) the power above noise, its variance, and the overlap with the next step."""
    for step in range(len(values)):
        excess = variance = real = imag = 0.0
        for baseline in range(values.shape[1]):
            now, then = values[step, baseline], values[min(step + 1, len(values) - 1), baseline]
            power = now.real**2 + now.imag**2
            share = trust[baseline] * (power > 0)
            excess += share * (power - 1)
            variance += share**2
            real += share * (then.real * now.real + then.imag * now.imag)
            imag += share * (then.imag * now.real - then.real * now.imag)
        for row, total in enumerate((excess, variance, real, imag)):
            sums[row, step] += total
