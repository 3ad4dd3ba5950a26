"""Decide what can be said of a field's phases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import VisibilitySource
from triflare.sky.phasing.gains import amplitude
from triflare.sky.phasing.given import Peak, examine_peak
from triflare.sky.phasing.rates import fit_rates
from triflare.sky.phasing.sample import Sample, read_sample
from triflare.sky.phasing.solution import Solution, closure_of_sky, solve_at, solve_blind
from triflare.sky.phasing.stretch import FEWEST_STEPS, choose_stretches

_LEAST_CONTRAST, _MOST_CHANCE = 7.0, 1e-3
_GOOD = 0.85  # of the coherence, or of the amplitude that solved phases give
_SKY_SIGMAS, _SKY_SHARE = 8.0, 0.1
_CENTRED_SIGMAS = 5.0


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

    @property
    def steps(self) -> range:
        """The stretch on which the verdict and the gains hold."""
        return range(self.first_step, self.stop_step)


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
        verdicts.append(_phase_stretch(source, steps, radius, calibrator_scans))
        if verdicts[-1].state != "failed":
            break
    return verdicts[0] if verdicts[-1].state == "untested" else verdicts[-1]


def _phase_stretch(
    source: VisibilitySource,
    steps: NDArray[np.int64],
    radius: float,
    calibrator_scans: Sequence[range],
) -> Phasing:
    unit = np.ones((*source.setup.shape[:2], source.setup.n_antennas), np.complex64)
    remark = "No steady source shows whether the phases are good, so they are taken as given."
    untested = Phasing(
        "untested", unit, np.full(2, np.nan), 0.0, np.nan, remark, int(steps[0]), int(steps[-1]) + 1
    )
    if (sample := _usable_sample(source, steps)) is None:
        return replace(untested, remark="There are too few data with uvw to test the phases.")

    def solved(solution: Solution, how: str) -> Phasing:
        remark = f"The phases were solved {how}; their coherence is {solution.coherence:.0%}."
        return replace(
            untested,
            state="solved",
            gains=solution.phases * sample.amplitudes,
            offset=solution.offset,
            position_error_rad=solution.error_rad,
            coherence=solution.coherence,
            remark=remark,
        )

    peak = examine_peak(sample, radius)
    if _is_real(peak):
        if touched_up := _touch_up(sample, peak):
            return solved(touched_up, "from the rough ones given, whose positions stay")
        remark = "The given phases focus the steady sky, and are used as they are."
        return replace(
            untested, state="good", offset=peak.offset, coherence=peak.coherence, remark=remark
        )

    if calibrator := _solve_calibrator(source, calibrator_scans, steps, radius):
        corrected = sample.corrected(calibrator.phases)
        calibrator = replace(calibrator, error_rad=_one_radian_rad(sample))
        if corrected.values.any() and _is_real(found := examine_peak(corrected, radius)):
            if touched_up := _touch_up(corrected, found):
                calibrator = replace(touched_up, phases=touched_up.phases * calibrator.phases)
            else:
                calibrator = replace(calibrator, offset=found.offset, coherence=found.coherence)
            return solved(calibrator, "on a calibrator and checked on the field")

    solution = solve_blind(sample, radius)
    if solution.sound and not _may_be_right(sample, peak, solution):
        return solved(solution, "on the field's brightest source")
    sigmas, share = closure_of_sky(sample, solution.offset)
    if _may_be_right(sample, peak, solution):
        return replace(
            untested,
            remark="The given phases fit the sky, but with so few antennas wrong ones might.",
        )
    if sigmas > _SKY_SIGMAS and share > _SKY_SHARE:
        remark = "There is a steady sky, but neither the given phases nor solved ones focus it."
        return replace(untested, state="failed", coherence=solution.coherence, remark=remark)
    if (
        calibrator
        and abs(calibrator.phases.mean()) ** 2 < _GOOD * np.abs(calibrator.phases).mean() ** 2
    ):
        calibrator = replace(calibrator, offset=untested.offset)
        return solved(calibrator, "on a calibrator, as the field has no source to check them on")
    return untested


def _usable_sample(source: VisibilitySource, steps: NDArray[np.int64]) -> Sample | None:
    if len(steps) < FEWEST_STEPS:
        return None
    sample = read_sample(source, steps)
    enough = np.count_nonzero(sample.bin_weights) >= FEWEST_STEPS
    return sample if enough and np.count_nonzero(sample.lengths) >= 3 else None


def _is_real(peak: Peak) -> bool:
    return peak.contrast > _LEAST_CONTRAST and peak.chance < _MOST_CHANCE


def _touch_up(sample: Sample, peak: Peak) -> Solution | None:
    """Better phases in the same frame, if those given are rough."""
    if peak.coherence > _GOOD * peak.expected:
        return None
    unit = np.ones(sample.amplitudes.shape, np.complex64)
    solution = solve_at(sample, peak.offset, unit)
    sums = sample.summed(peak.offset)[0]
    better = amplitude(sums, unit) < _GOOD * amplitude(sums, solution.phases)
    same_source = np.mean(np.abs(solution.phases.mean(axis=2)) ** 2) > peak.coherence / 2
    keep = solution.sound and better and same_source
    return replace(solution, error_rad=_one_radian_rad(sample)) if keep else None


def _may_be_right(sample: Sample, peak: Peak, solution: Solution) -> bool:
    """Whether the given phases focus a source about as well as the best that could be found."""
    given = sample.summed(peak.offset).real.sum()
    return bool(given > _GOOD * amplitude(sample.summed(solution.offset)[0], solution.phases))


def _solve_calibrator(
    source: VisibilitySource, scans: Sequence[range], near: NDArray[np.int64], radius: float
) -> Solution | None:
    """Phases from one of the two nearest scans, if its source is at its phase centre."""
    mjd, centre = source.setup.mjd, np.zeros(2)
    for scan in sorted(scans, key=lambda scan: abs(mjd[scan].mean() - mjd[near].mean()))[:2]:
        sample = _usable_sample(source, choose_stretches(source, [scan], radius)[0])
        if sample and (solution := solve_at(sample, centre)).sound:
            offset, information = fit_rates(sample, centre, solution.phases)
            if offset @ information @ offset < _CENTRED_SIGMAS**2:
                return solution
    return None


def _one_radian_rad(sample: Sample) -> float:
    """The shift that turns the rms baseline's phase by a radian: the error of a rough frame."""
    return float(1 / (2 * np.pi * np.sqrt(np.mean(sample.lengths**2))))
