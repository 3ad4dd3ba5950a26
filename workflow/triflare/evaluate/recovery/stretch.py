"""One stretch of an observation, searched with and without pulses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from triflare.classify.settings import ClassifySettings
from triflare.core.baselines import baseline_gains
from triflare.core.candidates import Candidate
from triflare.core.visibilities import SECONDS_PER_DAY, Setup, Visibilities, VisibilitySource
from triflare.detect.methods import uses_images
from triflare.detect.settings import DetectSettings
from triflare.evaluate.matching import labels_at, matches
from triflare.filters.noise_level import measure_noise
from triflare.imaging.settings import ImagingSettings
from triflare.ingest.stretches import read_stretch
from triflare.inject.transients import Transient
from triflare.measure.settings import LocaliseSettings
from triflare.pipeline import Pipeline
from triflare.sky.survey import Sky

_WIDTHS_APART = 6  # pulses closer than this, plus six steps, would raise one another's noise
_CLEAR_GAIN = 3.0  # in significance


@dataclass(frozen=True)
class Search:
    """One method, set as for a search of the whole observation."""

    detect: DetectSettings
    classify: ClassifySettings
    localise: LocaliseSettings
    imaging: ImagingSettings
    seed: int
    threads: int

    def run(self, vis: Visibilities, share: float, sky: Sky | None) -> tuple[Candidate, ...]:
        """A `share` of the observation gets that share of its false alarms: the same threshold."""
        settings = replace(
            self.classify, max_false_alarms=self.classify.max_false_alarms * share, max_pictures=0
        )
        pipeline = Pipeline(vis, self.threads)
        result = pipeline.run(self.detect, settings, self.localise, self.seed, self.imaging, sky)
        return result.candidates


@dataclass(frozen=True)
class _Survey:
    noise: NDArray[np.float32]  # (band, polarisation, baseline)
    samples: NDArray[np.intp]  # (step,) that are not missing
    candidates: list[tuple[Candidate, ...]]  # of each method, with no pulse injected


@dataclass(frozen=True)
class Stretch:
    """Holds no samples between searches, so that any number of stretches fit in memory."""

    source: VisibilitySource
    steps: NDArray[np.int64]  # of one field
    searches: Sequence[Search]
    calibrated: bool

    @cached_property
    def setup(self) -> Setup:
        return self.source.setup.select_steps(self.steps)

    @cached_property
    def survey(self) -> _Survey:
        vis = read_stretch(self.source, self.steps)
        samples = np.count_nonzero(vis.weight, axis=(0, 1, 3))
        return _Survey(measure_noise(vis), samples, self._search(vis))

    @cached_property
    def sky(self) -> Sky | None:
        """Modelled once, without pulses, for all the searches that image."""
        for search in self.searches:
            if uses_images(search.detect.method, search.imaging):
                pipeline = Pipeline(read_stretch(self.source, self.steps), search.threads)
                return pipeline.with_mask([pipeline.flag()]).model_sky(search.localise)
        return None

    def draw_times(self, rng: np.random.Generator, width_s: float) -> list[float]:
        """Well separated MJDs in random order, perhaps none. Any time with data is as likely."""
        setup = self.setup
        apart = _WIDTHS_APART * (width_s / np.median(setup.step_s) + 1)
        apart = min(int(apart), max(map(len, setup.scans)))
        steps = np.array(
            [step for scan in setup.scans for step in scan[rng.integers(apart) :: apart]]
        )
        steps = rng.permutation(steps[self.survey.samples[steps] > 0])
        jitter_s = rng.uniform(-0.5, 0.5, len(steps)) * setup.step_s[steps]
        return (setup.mjd[steps] + jitter_s / SECONDS_PER_DAY).tolist()

    def recover(self, pulses: Sequence[Transient], typical_noise: float) -> NDArray[np.bool_]:
        """Whether each pulse is listed, and whether as a transient: (2, method, pulse).

        Unless the data are calibrated, the pulses get their gains.
        """
        vis = read_stretch(self.source, self.steps)
        added = replace(vis, data=np.zeros_like(vis.data))
        for pulse in pulses:
            pulse.add_to(added)
        if not self.calibrated:
            added.data[:] *= self._gains(typical_noise)[:, :, None]
        vis.data[:] += added.data
        del added
        outcomes = np.zeros((2, len(self.searches), len(pulses)), bool)
        for method, candidates in enumerate(self._search(vis)):
            before = self.survey.candidates[method]
            new = [each for each in candidates if _is_new(self.setup, each, before)]
            for index, pulse in enumerate(pulses):
                labels = labels_at(self.setup, new, pulse)
                outcomes[:, method, index] = bool(labels), "transient" in labels
        return outcomes

    def _gains(self, typical_noise: float) -> NDArray[np.complex64]:
        """(band, polarisation, baseline) as the `sky` stage found them. Where nothing vouches for
        any, amplitudes follow the noise, and phases are random, so that imaging gets no credit for
        pulses which it might not have focused."""
        plan = self.sky.fields[0].plan if self.sky else None
        if plan and (len(plan.sky.offset) or np.angle(plan.sky.bandpass).any()):
            return baseline_gains(plan.sky.bandpass)
        turns = np.random.default_rng(self.searches[0].seed).random(self.setup.n_antennas)
        noise = self.survey.noise
        return np.where(noise > 0, noise / typical_noise, 1) * baseline_gains(
            np.exp(2j * np.pi * turns)
        )

    def _search(self, vis: Visibilities) -> list[tuple[Candidate, ...]]:
        share = len(self.steps) / len(self.source.setup.mjd)
        return [search.run(vis, share, self.sky) for search in self.searches]


def _is_new(setup: Setup, candidate: Candidate, before: Sequence[Candidate]) -> bool:
    """Whether it clearly outdoes what the observation itself has at that time, under its label."""
    return not any(
        old.label == candidate.label
        and old.significance + _CLEAR_GAIN > candidate.significance
        and matches(setup, candidate, old)
        for old in before
    )
