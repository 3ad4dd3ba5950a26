"""Time filters and closure statistics in one pass over the sub-bands."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice, product

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from triflare.core.visibilities import VisibilitySource
from triflare.detect.block_scorer import BlockScorer
from triflare.detect.scores import Scores, add_scores, merge_scores
from triflare.detect.settings import DetectSettings
from triflare.detect.trials import Block, delay_steps, list_blocks, list_dms
from triflare.detect.tuning import ClosureTuning
from triflare.filters.bank import TimeFilter


def score_trials(
    source: VisibilitySource,
    settings: DetectSettings,
    *,
    part: int = 0,
    n_parts: int = 1,
    threads: int = 1,
    progress: bool = False,
    tuning: ClosureTuning = ClosureTuning(),
) -> Scores:
    """Score the trials of one of `n_parts` stretches of time; `merge_scores` joins the parts."""
    blocks = [
        block
        for block in list_blocks(source.setup, settings)
        if block.series[0].starts.start * n_parts // len(source.setup.mjd) == part
    ]
    return _score_blocks(source, settings, tuning, blocks, threads, progress)


def score_again(
    source: VisibilitySource,
    scores: Scores,
    changed: NDArray[np.bool_],
    tuning: ClosureTuning,
    threads: int,
) -> Scores:
    """Bring the merged `scores` up to date with a source whose (step,) `changed` steps differ."""
    setup, settings = source.setup, scores.settings
    shortest = int(setup.step_s.argmin())
    sweep = int(delay_steps(setup, list_dms(setup, settings)[-1], shortest).max()) + 1

    def reads_changes(block: Block) -> bool:
        reach, scan = block.reach, block.scan
        return any(changed[max(reach.start, scan.start) : min(reach.stop + sweep, scan.stop)])

    blocks = list(filter(reads_changes, list_blocks(setup, settings)))
    new = _score_blocks(source, settings, tuning, blocks, threads, progress=False)
    every, renewed = (each.width * len(changed) + each.start for each in (scores, new))
    trials = np.searchsorted(every, renewed)
    undispersed, dedispersed = scores.undispersed.copy(), scores.dedispersed.copy()
    undispersed[:, trials], dedispersed[..., trials] = new.undispersed, new.dedispersed
    return replace(scores, undispersed=undispersed, dedispersed=dedispersed)


def _score_blocks(
    source: VisibilitySource,
    settings: DetectSettings,
    tuning: ClosureTuning,
    blocks: list[Block],
    threads: int,
    progress: bool,
) -> Scores:
    n_polarisations = len(source.setup.polarisations)
    scorer = BlockScorer(source, settings, tuning)
    n_dms = len(scorer.dms)

    def collect(filters: NDArray, starts: NDArray, by_dm: list[NDArray[np.float32]]) -> Scores:
        undispersed = np.array(by_dm[:1], np.float32).reshape(len(scorer.groups), len(starts))
        shape = n_dms - 1, len(scorer.coarse_groups), len(starts)
        dedispersed = np.array(by_dm[1:], np.float32).reshape(shape)
        return Scores(settings, filters, starts, undispersed, dedispersed)

    # A part may have no block at all.
    parts = [collect(np.empty((0, len(TimeFilter._fields)), np.int64), np.empty(0, np.int64), [])]
    tasks = product(blocks, range(n_dms), range(n_polarisations))
    with ThreadPoolExecutor(threads) as pool:
        results = pool.map(lambda task: scorer.score(*task), tasks)
        for block in tqdm(blocks, "detect", unit="block", disable=not progress):
            hands = (np.array(list(islice(results, n_polarisations))) for _ in range(n_dms))
            filters = np.repeat(block.filters, np.diff(block.edges), axis=0)
            by_dm = [add_scores(each, block.keeps_drift) for each in hands]
            parts.append(collect(filters, block.starts, by_dm))
    return merge_scores(parts)
