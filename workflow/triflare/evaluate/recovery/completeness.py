"""Count the pulses found over a grid of flux, width and offset."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from triflare.classify.settings import ClassifySettings
from triflare.core.errors import InputError
from triflare.core.fields import Field, list_fields
from triflare.core.geometry import field_radius_deg
from triflare.core.visibilities import Setup, VisibilitySource
from triflare.detect.settings import DetectSettings
from triflare.evaluate.recovery.settings import RecoverySettings
from triflare.evaluate.recovery.stretch import Search, Stretch
from triflare.imaging.settings import ImagingSettings
from triflare.ingest.stretches import plan_stretches
from triflare.inject.transients import Transient
from triflare.measure.settings import LocaliseSettings
from triflare.simulate.geometry import offset_at


@dataclass(frozen=True)
class Completeness:
    methods: tuple[str, ...]
    flux_sigma: NDArray[np.float64]  # (flux,) ascending, in units of image_noise
    width_s: NDArray[np.float64]  # (width,) ascending
    offset_deg: NDArray[np.float64]  # (offset,) ascending
    image_noise: float  # of a calibrated image of one step, in the file's unit
    injected: int  # in each cell
    listed: NDArray[np.int64]  # (method, flux, width, offset) with any label
    found: NDArray[np.int64]  # as listed, and labelled transient
    field: str = ""  # its name in the file

    def half_flux_sigma(self, share: NDArray[np.float64]) -> float:
        """Where a (flux,) share of pulses first reaches a half; NaN if that is off the grid."""
        above = int(np.argmax(share >= 0.5))
        if above == 0:
            return np.nan
        pair = slice(above - 1, above + 1)
        return float(np.exp(np.interp(0.5, share[pair], np.log(self.flux_sigma[pair]))))


@dataclass(frozen=True)
class Recovery:
    """The product of `recover`."""

    fields: tuple[Completeness, ...]


def choose_fields(setup: Setup, most: int) -> list[Field]:
    """Those observed longest, so that a target comes before its calibrators."""
    return sorted(list_fields(setup), key=lambda field: -setup.step_s[field.steps].sum())[:most]


def measure_completeness(
    source: VisibilitySource,
    settings: RecoverySettings,
    detect: DetectSettings,
    classify: ClassifySettings,
    localise: LocaliseSettings = LocaliseSettings(),
    imaging: ImagingSettings = ImagingSettings(),
    *,
    field: Field | None = None,
    seed: int = 0,
    threads: int = 1,
    progress: bool = False,
) -> Completeness:
    """Every method meets the same pulses. `classify.model` serves the method of `detect`.

    Without a `field`, the one observed longest is measured.
    """
    rng, steps = np.random.default_rng(seed), (field or choose_fields(source.setup, 1)[0]).steps
    setup = source.setup.select_steps(steps)
    searches = [
        Search(
            replace(detect, method=method),
            classify if method == detect.method else replace(classify, model=""),
            localise,
            imaging,
            seed,
            threads,
        )
        for method in settings.methods
    ]
    stretches = [
        Stretch(source, steps[some], searches, settings.calibrated)
        for some in plan_stretches(setup, settings.memory_gb)
    ]
    fluxes = np.unique(settings.fluxes)
    width_s = np.unique(settings.widths) * np.median(setup.step_s)
    offset_deg = np.unique(settings.offsets) * field_radius_deg(setup)
    counts = np.zeros((2, len(searches), len(fluxes), len(width_s), len(offset_deg)), np.int64)
    with threadpool_limits(1):  # the stages run their own threads
        noise, image_noise = _typical_noise(stretches)
        cells = list(np.ndindex(len(fluxes), len(width_s)))
        for i, j in tqdm(cells, desc="recover", disable=not progress):
            pulses = [
                Transient(
                    mjd=np.nan,
                    width_s=width_s[j],
                    flux=float(fluxes[i]) * image_noise,
                    shape=settings.shape,
                    dm=settings.dm,
                    offset=offset_at(distance_deg, rng.uniform(0, 360)),
                )
                for distance_deg in np.tile(offset_deg, settings.repeats)
            ]
            met = _place_and_search(rng, stretches, pulses, noise)
            counts[:, :, i, j] = met.reshape(2, len(searches), settings.repeats, -1).sum(axis=2)
    axes = fluxes, width_s, offset_deg
    return Completeness(settings.methods, *axes, image_noise, settings.repeats, *counts)


def _place_and_search(
    rng: np.random.Generator,
    stretches: list[Stretch],
    pulses: list[Transient],
    typical_noise: float,
) -> NDArray[np.bool_]:
    """Whether each pulse is listed and whether it is found: (2, method, pulse)."""
    width_s, outcomes = pulses[0].width_s, []
    while pulses:
        stretch = stretches[rng.integers(len(stretches))]
        if times := stretch.draw_times(rng, width_s):
            placed = [replace(pulse, mjd=mjd) for pulse, mjd in zip(pulses, times, strict=False)]
            outcomes.append(stretch.recover(placed, typical_noise))
            pulses = pulses[len(placed) :]
    return np.concatenate(outcomes, axis=-1)


def _typical_noise(stretches: list[Stretch]) -> tuple[float, float]:
    """Of one visibility's real part, and of an image of one step."""
    for stretch in stretches:
        noise, samples = stretch.survey.noise, stretch.survey.samples
        if noise.any():
            typical = float(np.median(noise[noise > 0]))
            return typical, typical / float(np.sqrt(np.median(samples[samples > 0])))
    raise InputError("too few steps have data to measure the noise")
