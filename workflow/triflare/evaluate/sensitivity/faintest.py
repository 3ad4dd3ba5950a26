"""The flux at which half of the pulses are found, by us and by the rivals, on the same pulses."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from triflare.core.geometry import field_radius_deg
from triflare.core.visibilities import Setup, Visibilities
from triflare.evaluate.matching import labels_at
from triflare.evaluate.public_data import background_path
from triflare.evaluate.sensitivity.common import Row, Run
from triflare.evaluate.sensitivity.rivals import DifferenceSearch, imaging_finds, sum_triangles
from triflare.ingest.product import stored_temporarily
from triflare.ingest.settings import IngestSettings
from triflare.inject.events import add_events
from triflare.inject.gains import apply_gains, draw_gains
from triflare.inject.noise import add_noise
from triflare.inject.transients import Transient
from triflare.simulate.arrays import load_array
from triflare.simulate.geometry import draw_offset
from triflare.simulate.schedule import blank_visibilities, mjd_at, plan_observation
from triflare.simulate.sky import draw_sources, observe_sky
from triflare.train.backgrounds import read_background

_PULSES = {
    "one step": ("top_hat", range(1, 2)),
    "top-hats of 2-10 steps": ("top_hat", range(2, 11)),
    "Gaussians of FWHM 2-10 steps": ("gaussian", range(2, 11)),
}
_FLUX_RANGE = 0.01, 10.0  # over the rms of one visibility's real part
_BISECTIONS = 9
_N_CHANNELS = 4


def measure_faintest(run: Run) -> Iterator[Row]:
    """The VLA's 27 antennas with random gain phases, under a faint and a bright moving sky."""
    setup = plan_observation(
        load_array("vla"), n_steps=96, step_s=2, n_channels=_N_CHANNELS, bandwidth_hz=0.5e6
    )
    for brightest in (1, 5):
        yield from _compare_on_simulations(run, setup, brightest)


def measure_real_background(run: Run) -> Iterator[Row]:
    """Gaussians of FWHM 3 to 6 steps in the user's quiet observation."""
    with stored_temporarily([background_path(run.settings.background)], IngestSettings()) as source:
        background = read_background(source)
    vis, sigma = background.visibilities, background.noise
    rivals = [rival.calibrated_on(vis) for rival in _averagings(vis.setup)]
    searches: list[Callable[[Visibilities, Transient], bool]] = [partial(_we_find, run)]
    searches += [rival.finds for rival in rivals]

    def trial(rng: np.random.Generator, number: int) -> list[float]:
        pulse = _draw_pulse(rng, vis.setup, "gaussian", 3 + number % 4)
        return [
            _least_flux(replace(pulse, flux=sigma), lambda pulse: add_events(vis, [pulse]), finds)
            for finds in searches
        ]

    ours, *theirs = np.transpose(run.repeat("real", 80, trial))
    case, reference = "Gaussians of FWHM 3-6 steps", min(map(np.median, theirs))
    strays = [each.label for each in run.list_candidates(vis)].count("transient")
    yield from _compare(case, ours, reference)
    yield Row(
        case, "share found at 1/3 of the reference's", np.mean(ours <= reference / 3), len(ours)
    )
    yield Row("the observation itself", "transients", strays, 1)


def _compare_on_simulations(run: Run, setup: Setup, brightest: float) -> Iterator[Row]:
    radius_deg = field_radius_deg(setup)

    def observe(rng: np.random.Generator) -> tuple[Visibilities, Callable[..., Visibilities]]:
        """The noise alone, and a function that adds it, a sky and gains to some pulses."""
        noise = add_noise(rng, blank_visibilities(setup))
        sky = observe_sky(setup, draw_sources(rng, 5, radius_deg, brightest))
        quiet, gains = replace(sky, data=sky.data + noise.data), draw_gains(rng, setup)
        return noise, lambda *pulses: apply_gains(add_events(quiet, pulses), gains)

    def sum_quiet(rng: np.random.Generator, _: int) -> list[NDArray[np.float32]]:
        vis = observe(rng)[1]()
        return [sum_triangles(rival.differences(vis)) for rival in _averagings(setup)]

    quiet_sums = np.swapaxes(run.repeat("quiet", 300, sum_quiet), 0, 1)
    rivals = list(map(DifferenceSearch.calibrated, _averagings(setup), quiet_sums))

    def trial(shape: str, widths: range, rng: np.random.Generator, number: int) -> list[float]:
        noise, with_pulse = observe(rng)
        pulse = _draw_pulse(rng, setup, shape, widths[number % len(widths)])
        by_imaging = partial(imaging_finds, field_radius_deg=radius_deg)
        return [
            _least_flux(pulse, lambda pulse: add_events(noise, [pulse]), by_imaging),
            _least_flux(pulse, with_pulse, partial(_we_find, run)),
            *(_least_flux(pulse, with_pulse, rival.finds) for rival in rivals),
        ]

    for name, family in _PULSES.items():
        imaging, ours, *theirs = np.transpose(run.repeat(name, 90, partial(trial, *family)))
        case = f"{name}; steady sources up to {brightest}"
        yield from _compare(case, ours, min(map(np.median, theirs)))
        yield Row(case, "flux for 50%, imaging", np.median(imaging), len(ours))


def _compare(case: str, ours: NDArray[np.float64], reference: np.floating) -> Iterator[Row]:
    yield Row(case, "flux for 50%, reference", reference, len(ours))
    yield Row(case, "flux for 50%, ours", np.median(ours), len(ours))
    yield Row(case, "reference over ours", reference / np.median(ours), len(ours))


def _averagings(setup: Setup) -> list[DifferenceSearch]:
    """The reference with the whole band averaged, with half of it, and with none."""
    n_channels = len(setup.freq_hz)
    return [DifferenceSearch(n) for n in sorted({1, min(2, n_channels), n_channels})]


def _draw_pulse(rng: np.random.Generator, setup: Setup, shape: str, width: int) -> Transient:
    """Wholly inside a scan, and in the inner half of the primary beam's radius."""
    scan = setup.scans[rng.integers(len(setup.scans))]
    first = scan.start + round(rng.uniform(0.1, 0.9) * (len(scan) - width))
    return Transient(
        mjd=mjd_at(setup, first + (width - 1) / 2),
        width_s=width * setup.step_s[first],
        flux=1,
        shape=shape,
        offset=draw_offset(rng, field_radius_deg(setup) / 2),
    )


def _we_find(run: Run, vis: Visibilities, pulse: Transient) -> bool:
    return "transient" in labels_at(vis.setup, run.list_candidates(vis), pulse)


def _least_flux(
    pulse: Transient,
    observe: Callable[[Transient], Visibilities],
    finds: Callable[[Visibilities, Transient], bool],
) -> float:
    """The multiple of the pulse's flux from which it is found in this one draw of the noise."""
    low, high = _FLUX_RANGE
    for _ in range(_BISECTIONS):
        middle = np.sqrt(low * high)
        scaled = replace(pulse, flux=pulse.flux * middle)
        low, high = (low, middle) if finds(observe(scaled), scaled) else (middle, high)
    return float(np.sqrt(low * high))
