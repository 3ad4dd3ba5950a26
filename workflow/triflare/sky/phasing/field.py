"""Decide what can be said of a field's phases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import VisibilitySource
from triflare.sky.phasing.astrometry import fit_rates
from triflare.sky.phasing.expectation import Expectation
from triflare.sky.phasing.frame import Frame
from triflare.sky.phasing.gains import held_out_amplitude, improve
from triflare.sky.phasing.given import Peak, examine_peak, in_beam
from triflare.sky.phasing.sample import Sample, read_sample
from triflare.sky.phasing.solution import (
    ON_OTHER_BASELINES,
    Solution,
    has_sky,
    place_better,
    solve_at,
    solve_blind,
)
from triflare.sky.phasing.stretch import FEWEST_STEPS, choose_stretches, widen

_GOOD = 0.85  # of the coherence, or of the amplitude that solved phases give
_KEPT_FRAME = 0.5  # of the coherence
_CENTRED_SIGMAS = 5.0
_OUTCOMES = {
    "good": ("good", "The given phases focus the steady sky, and are used as they are."),
    "rough": ("solved", "The given phases were rough, and were improved without moving the sky."),
    "blind": ("solved", "The phases were solved on a bright source in the field."),
    "calibrator": ("solved", "The phases were solved on a calibrator, and focus the field's sky."),
    "unchecked": ("solved", "The phases are a calibrator's; no source in the field checks them."),
    "adrift": ("solved", "The phases were fitted to a sky too faint to place the field."),
    "no data": ("untested", "There are too few data with uvw to test the phases."),
    "no sky": ("untested", "No steady source shows whether the phases are good."),
    "in doubt": ("untested", "The given phases fit the sky, but wrong ones could by chance."),
    "failed": ("failed", "There is a steady sky, but neither given nor solved phases focus it."),
}


@dataclass(frozen=True)
class Phasing:
    """The verdict on a field. data(i, j) / (conj(gains[i]) gains[j]) is phased."""

    state: str  # "good", "solved", "untested" or "failed"
    gains: NDArray[np.complex64]  # (band, polarisation, antenna) 1 unless solved; 0 if unsolvable
    offset: NDArray[np.float64]  # (2,) of the source used, in the gains' frame; NaN if none
    position_error_rad: float  # rms distance of that frame from the true one
    coherence: float  # on steps that the gains were not fitted to; NaN if not measured
    remark: str
    first_step: int
    stop_step: int
    frame: Frame | None = None  # where the phases were solved on a source of unknown position

    @property
    def steps(self) -> range:
        """The stretch on which the verdict and the gains hold."""
        return range(self.first_step, self.stop_step)

    def checked_against(self, fitted: NDArray[np.complex64], radius: float) -> "Phasing":
        """Given the gains that a model of the sky went on to fit. If they replaced phases that
        could not be tested, the model chose its own frame, and only the beam limits that."""
        if self.state != "untested" or _coherence_of_ones(fitted) > _KEPT_FRAME:
            return self
        state, remark = _OUTCOMES["adrift"]
        return replace(self, state=state, remark=remark, position_error_rad=radius)

    def centred_on(self, sources: NDArray[np.float64], radius: float) -> "Phasing":
        """Placed again, knowing that (source, 2) offsets in this frame fill the primary beam."""
        assert self.frame
        offset, error_rad = self.frame.locate(Expectation.among(self.offset, sources, radius))
        gains = self.frame.move(self.gains, self.offset, offset)
        return replace(self, gains=gains, offset=offset, position_error_rad=error_rad)


def phase_field(
    source: VisibilitySource,
    scans: Sequence[range],
    radius: float,
    calibrator_scans: Sequence[range] = (),
) -> Phasing:
    """Test the given phases, then a calibrator's, and last solve them on the field's own sky.

    `scans` are the steps on one tracked field, and `radius` is the half-power radius of the beam
    as a direction cosine. A calibrator is a source at the phase centre of its scans.
    """
    verdicts = []
    for steps in choose_stretches(source, scans, radius):
        verdicts.append(_Stretch(source, scans, steps, radius).judge(calibrator_scans))
        if verdicts[-1].state != "failed":
            break
    return verdicts[0] if verdicts[-1].state == "untested" else verdicts[-1]


@dataclass(frozen=True)
class _Stretch:
    source: VisibilitySource
    scans: Sequence[range]
    steps: NDArray[np.int64]
    radius: float

    def judge(self, calibrator_scans: Sequence[range]) -> Phasing:
        if (sample := self._read(self.steps)) is None:
            return self._verdict("no data")
        peak = examine_peak(sample)
        if peak.is_real:
            better = _touch_up(sample, peak)
            return self._solved("rough", sample, better) if better else self._good(peak)

        calibrator = self._solve_calibrator(calibrator_scans)
        if calibrator and (transferred := _transfer(sample, calibrator)):
            return self._solved("calibrator", sample, transferred)

        solution = solve_blind(sample)
        if not in_beam(solution.offset, self.radius):
            beyond = examine_peak(sample, solution.offset)
            if beyond.is_real:
                return self._good(beyond)
        if peak.amplitude > _GOOD * solution.amplitude:
            return self._verdict("in doubt" if solution.sound else "no sky")
        if solution.sound:
            around = widen(self.source, self.scans, self.steps)
            if len(around) >= 1.5 * len(self.steps):
                solution = place_better(
                    sample, solution, read_sample(self.source, around, self.radius)
                )
            return self._solved("blind", sample, solution)
        if has_sky(sample, solution.offset):
            return replace(self._verdict("failed"), coherence=solution.coherence)
        if calibrator and _coherence_of_ones(calibrator.phases) < _GOOD:
            unchecked = replace(
                calibrator, offset=np.full(2, np.nan), error_rad=_one_radian(sample)
            )
            return self._solved("unchecked", sample, unchecked)
        return self._verdict("no sky")

    def _solve_calibrator(self, scans: Sequence[range]) -> Solution | None:
        """Phases from one of the two nearest scans, if its source is at its phase centre."""
        mjd, centre = self.source.setup.mjd, np.zeros(2)
        for scan in sorted(scans, key=lambda s: abs(mjd[s].mean() - mjd[self.steps].mean()))[:2]:
            sample = self._read(choose_stretches(self.source, [scan], self.radius)[0])
            if sample is None or not (solution := solve_at(sample, centre)).sound:
                continue
            if fit_rates(sample, centre, solution.phases).sigmas_from(centre) < _CENTRED_SIGMAS:
                return solution
        return None

    def _read(self, steps: NDArray[np.int64]) -> Sample | None:
        if len(steps) < FEWEST_STEPS:
            return None
        sample = read_sample(self.source, steps, self.radius)
        enough = np.count_nonzero(sample.bin_weights) >= FEWEST_STEPS and len(sample.lengths) >= 3
        return sample if enough else None

    def _verdict(self, outcome: str) -> Phasing:
        (state, remark), setup = _OUTCOMES[outcome], self.source.setup
        ones = np.ones((*setup.shape[:2], setup.n_antennas), np.complex64)
        first, last = self.steps[[0, -1]].tolist()
        return Phasing(state, ones, np.full(2, np.nan), 0.0, np.nan, remark, first, last + 1)

    def _good(self, peak: Peak) -> Phasing:
        return replace(self._verdict("good"), offset=peak.offset, coherence=peak.coherence)

    def _solved(self, outcome: str, sample: Sample, solution: Solution) -> Phasing:
        return replace(
            self._verdict(outcome),
            gains=solution.phases * sample.amplitudes,
            offset=solution.offset,
            position_error_rad=solution.error_rad,
            frame=solution.frame,
            coherence=solution.coherence,
        )


def _touch_up(sample: Sample, peak: Peak) -> Solution | None:
    """Better phases in the same frame, if those given are rough."""
    if peak.coherence > _GOOD:
        return None
    ones, sums = np.ones(sample.amplitudes.shape, np.complex64), sample.summed(peak.offset)[0]
    solution = solve_at(sample, peak.offset, ones)
    solve = partial(improve, phases=ones, freq_hz=sample.freq_hz, each_band=solution.each_band)
    least = max(
        peak.amplitude / _GOOD, ON_OTHER_BASELINES * solution.coherence * solution.amplitude
    )
    better = held_out_amplitude(sums, solve) > least
    same_source = _coherence_of_ones(solution.phases) > peak.coherence / 2
    return (
        replace(solution, error_rad=_one_radian(sample))
        if solution.sound and better and same_source
        else None
    )


def _transfer(sample: Sample, calibrator: Solution) -> Solution | None:
    """A calibrator's phases, improved if need be, if they focus the field."""
    corrected = sample.corrected(calibrator.phases)
    if len(corrected.lengths) < 3 or not (peak := examine_peak(corrected)).is_real:
        return None
    if better := _touch_up(corrected, peak):
        return replace(better, phases=better.phases * calibrator.phases)
    return replace(
        calibrator, offset=peak.offset, coherence=peak.coherence, error_rad=_one_radian(sample)
    )


def _coherence_of_ones(phases: NDArray[np.complex64]) -> float:
    """What data with these phases (band, polarisation, antenna) keep if they are not corrected."""
    return float(np.sum(np.abs(phases.sum(axis=2)) ** 2) / np.sum(np.abs(phases).sum(axis=2) ** 2))


def _one_radian(sample: Sample) -> float:
    """The shift that turns the rms baseline's phase by a radian: the error of a rough frame."""
    return float(1 / (2 * np.pi * np.sqrt(np.mean(sample.lengths**2))))
