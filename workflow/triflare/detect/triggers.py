"""Find the closure search's events as CLEAN finds sources: take out the bright ones, score their
surroundings again, and repeat."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.tables import Table
from triflare.core.visibilities import VisibilitySource
from triflare.detect.cleaning import TakenCells, before_round
from triflare.detect.false_alarms import ClosureTrials
from triflare.detect.grouping import BRIGHT_SIGMAS, WING_SIGMAS, Span, pick_leaders
from triflare.detect.hits import list_hits
from triflare.detect.methods import METHODS
from triflare.detect.scores import Scores
from triflare.detect.scoring import score_again
from triflare.detect.settings import DetectSettings
from triflare.detect.significances import Significances
from triflare.detect.tails import Tails, measure_tails
from triflare.detect.tuning import ClosureTuning

_WINGED_SIGMAS, _WING_LENGTHS = 12.0, 3
_GAP = 1.6  # the ratio of two depths


@dataclass(frozen=True)
class Trigger:
    """The best of the trials that one event raises above the threshold."""

    start: int  # first step, at the top of the band
    width: int  # steps
    dm: float
    level: int  # of the pyramid
    bands: NDArray[np.bool_]  # (band,) those that it was found in
    narrowband: bool  # whether those stand out of the band, or are the band less its outliers
    n_live_bands: int  # that have data at that time
    significance: float
    false_alarms: float
    round: int  # that found it, once the events of earlier ones had been taken out


@dataclass(frozen=True)
class Detections:
    """The product of the `detect` stage."""

    settings: DetectSettings
    table: Table  # a Trigger a row, most significant first
    n_trials: int
    threshold: float
    peak_significance: NDArray[np.float32]  # (step,)
    dispersion_searched: bool
    taken_in_round: NDArray[np.int8]  # (band, step); see `before_round`
    in_images: Table = Table.of([])  # an ImageTrigger a row
    limits: Table = Table.of([])  # a Limit a row


class _Piece(NamedTuple):
    """What one leader took: a peak or a dip, judged as in thermal noise."""

    trigger: Trigger
    trial: int
    span: Span
    at_levels: NDArray[np.float32]  # (level,) that trial's significance over the whole band


def find_triggers(
    source: VisibilitySource,
    scores: Scores,
    max_false_alarms: float,
    *,
    share: float = 1.0,
    threads: int = 1,
    tuning: ClosureTuning = ClosureTuning(),
) -> Detections:
    """List the triggers that chance would match at most `max_false_alarms` times. `share` is that
    of the observation's false alarms which is left to the closure search."""
    setup, taken = source.setup, TakenCells(source.setup)
    pieces: list[_Piece] = []
    cleans = METHODS[scores.settings.method].cleans
    view = Significances(setup, scores, tuning)
    hits = list_hits(view, WING_SIGMAS)
    trials = ClosureTrials(hits.n_broadband, hits.n_narrowband, share)
    threshold = trials.threshold(max_false_alarms)
    for number in range(tuning.max_rounds):
        leaders = pick_leaders(hits.table)
        bright = [each for each in leaders if abs(each[0]["significance"]) > BRIGHT_SIGMAS]
        is_last = not (bright and cleans) or number == tuning.max_rounds - 1
        listed = leaders if is_last else bright
        if is_last and threshold < WING_SIGMAS:
            listed = pick_leaders(list_hits(view, threshold).table)
        for leader, span in listed:
            taken.take(leader, span, view.dms[leader["dm_index"]], number)
            trigger = _describe(view, leader, span, number)
            at_levels = hits.undispersed[:, leader["trial"]].copy()
            pieces.append(_Piece(trigger, leader["trial"], span, at_levels))
        if is_last:
            break
        cleaned = before_round(source, taken.round, number + 1)
        scores = score_again(
            cleaned, scores, np.any(taken.round == number, axis=0), tuning, threads
        )
        view = Significances(setup, scores, tuning)
        hits = list_hits(view, WING_SIGMAS)

    null = _with_dips_put_back(hits.undispersed, pieces) * (cleans and tuning.measures_tails)
    null[:, _reads_wings(pieces, scores, len(setup.mjd))] = 0
    tails = measure_tails(null, scores, _in_deepest_dip(leaders, scores))
    triggers = [_judge(pieces[index], tails, trials) for index in taken.list_events()]
    triggers = [
        t for t in triggers if t.false_alarms <= max_false_alarms and t.significance >= threshold
    ]
    triggers.sort(key=lambda trigger: -trigger.significance)
    peak = _trace_peaks(len(setup.mjd), scores, hits.undispersed, tails, triggers)
    searched = trials.broadband + trials.narrowband, threshold, peak, len(view.dms) > 1
    return Detections(scores.settings, Table.of(triggers), *searched, taken.round)


def _with_dips_put_back(left: NDArray[np.float32], pieces: list[_Piece]) -> NDArray[np.float32]:
    """The (level, trial) significance, with the far tail of its noise. That ends at the first gap
    in the dips' depths. Those beyond it are faults, as the last one before it may be."""
    null, tail, depth = left.copy(), [], BRIGHT_SIGMAS
    for dip in sorted(pieces, key=lambda each: -each.trigger.significance):
        if depth <= -dip.trigger.significance < _GAP * depth and not dip.trigger.narrowband:
            tail.append(dip)
            depth = -dip.trigger.significance
    for dip in tail[:-1]:
        null[:, dip.trial] = dip.at_levels
    return null


def _reads_wings(pieces: list[_Piece], scores: Scores, n_steps: int) -> NDArray[np.bool_]:
    """(trial,) those that read the surroundings of a very bright peak. What is left of a
    long pulse there makes dips, by which the pulse is not to be judged."""
    near = np.zeros(n_steps + 1, int)
    for trigger, _, (start, stop, *_), _ in pieces:
        if trigger.significance > _WINGED_SIGMAS and not trigger.narrowband:
            wing = _WING_LENGTHS * (stop - start)
            near[max(start - wing, 0) + 1 : stop + wing + 1] = 1
    reach = scores.start - scores.flank_steps, scores.start + scores.width + scores.flank_steps
    before, through = near.cumsum().take(reach, mode="clip")
    return through > before


def _in_deepest_dip(leaders: list[tuple[np.void, Span]], scores: Scores) -> NDArray[np.bool_]:
    """(trial,) those that overlap the leader of lowest significance."""
    if not leaders:
        return np.zeros(len(scores.start), bool)
    _, span = min(leaders, key=lambda each: each[0]["significance"])
    return (scores.start < span.stop) & (scores.start + scores.width > span.start)


def _judge(piece: _Piece, tails: Tails, trials: ClosureTrials) -> Trigger:
    trigger, trial, *_ = piece
    sigmas = trigger.significance
    if not trigger.narrowband:
        sigmas = float(tails.normal_sigmas(np.array(sigmas), trigger.level, np.array(trial)))
    chance = trials.false_alarms(sigmas, trigger.narrowband)
    return replace(trigger, significance=sigmas, false_alarms=chance)


def _trace_peaks(
    n_steps: int, scores: Scores, left: NDArray[np.float32], tails: Tails, triggers: list[Trigger]
) -> NDArray[np.float32]:
    """(step,) each trigger once, and about it the best of the (level, trial) that are left."""
    levels, every = np.arange(len(left))[:, None], np.arange(left.shape[1])
    best = np.fmax.reduce(tails.normal_sigmas(left, levels, every), axis=0)
    middles = np.append(
        scores.start + scores.width // 2, [t.start + t.width // 2 for t in triggers]
    )
    peak = np.full(n_steps, np.nan, np.float32)
    heights = np.append(best, [trigger.significance for trigger in triggers])
    np.fmax.at(peak, middles.astype(int).clip(max=n_steps - 1), heights)
    return peak


def _describe(view: Significances, leader: np.void, span: Span, in_round: int) -> Trigger:
    trial, n_bands = slice(leader["trial"], leader["trial"] + 1), len(view.setup.freq_hz)
    scores = [view.group_scores(n, leader["dm_index"], trial) for n in range(leader["level"] + 1)]
    live, bands = ~np.isnan(scores[0][:, 0]), np.zeros(n_bands, bool)
    bands[span.first_band : span.stop_band] = True
    if not leader["narrowband"]:
        outlying = [view.outliers(s).repeat(2**n)[:n_bands] for n, s in enumerate(scores)]
        clean = live & ~np.any(outlying, axis=0)
        bands = clean if clean.any() else bands
    return Trigger(
        start=int(leader["start"]),
        width=int(leader["width"]),
        dm=float(view.dms[leader["dm_index"]]),
        level=int(leader["level"]),
        bands=bands,
        narrowband=bool(leader["narrowband"]),
        n_live_bands=max(int(live.sum()), 1),
        significance=float(leader["significance"]),
        false_alarms=np.nan,
        round=in_round,
    )
