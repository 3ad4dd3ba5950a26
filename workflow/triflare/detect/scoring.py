"""The `detect` stage: time filters and closure statistics in one pass over the sub-bands."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from triflare.closure.backend import ClosureSums, choose_closure_sums
from triflare.closure.significance import EIGENVALUE_MIN_ANTENNAS, MAX_NOISE_RISE, score_sums
from triflare.closure.variance import measure_triangle_variances
from triflare.core.baselines import count_baselines
from triflare.core.visibilities import VisibilitySource
from triflare.detect.floor import remove_floors
from triflare.detect.outliers import BRIGHT_NODE_SCORE, find_shadows
from triflare.detect.plan import (
    COARSE_LEVEL_NODES,
    Block,
    Node,
    plan_blocks,
    plan_dms,
    plan_levels,
    tries_dm,
)
from triflare.detect.pyramid import walk_pyramid
from triflare.detect.scores import Scores, add_scores, merge_scores
from triflare.detect.settings import DetectSettings

_LEAK_DOUBT = 0.4
_FEW_ANTENNAS = 10
_BURST_POWER = 30.0  # summed over baselines: the most that chance adds to a small array's power


def score_trials(
    source: VisibilitySource,
    settings: DetectSettings,
    *,
    part: int = 0,
    n_parts: int = 1,
    threads: int = 1,
    progress: bool = False,
) -> Scores:
    """Score the trials of one of `n_parts` stretches of time; `merge_scores` joins the parts."""
    setup = source.setup
    n_bands, n_polarisations, n_steps, _ = setup.shape
    levels, dms = plan_levels(n_bands, settings), plan_dms(setup, settings)
    nodes = [node for level in levels for node in level]
    coarse = [node for level in levels if len(level) <= COARSE_LEVEL_NODES for node in level]
    n_dms = len(dms)
    blocks = [
        block
        for block in plan_blocks(setup, settings)
        if block.sweeps[0].starts.start * n_parts // n_steps == part
    ]
    closure_sums = choose_closure_sums(settings.device, setup.n_antennas)
    use_eigenvalue = settings.method == "matched" and setup.n_antennas >= EIGENVALUE_MIN_ANTENNAS

    def score(task: tuple[Block, int, int]) -> NDArray[np.float32]:
        block, dm_index, polarisation = task
        wanted = coarse if dm_index else nodes
        tried = tries_dm(setup, dms, dm_index, block.filters[:, 0])
        scores = np.full((len(wanted), block.edges[-1]), np.nan, np.float32)
        if tried.any():
            sweeps = tuple(s for s, chosen in zip(block.sweeps, tried, strict=True) if chosen)
            scores[:, np.repeat(tried, np.diff(block.edges))] = _score_block(
                source,
                replace(block, sweeps=sweeps),
                polarisation,
                dms[dm_index],
                levels,
                wanted,
                lambda node: use_eigenvalue and node in coarse,
                closure_sums,
            )
        return scores

    no_trials = np.empty((0, 4), np.int64), np.empty(0, np.int64)
    shapes = (len(nodes), 0), (n_dms - 1, len(coarse), 0)
    parts = [Scores(settings, *no_trials, *(np.empty(s, np.float32) for s in shapes))]
    tasks = list(product(blocks, range(n_dms), range(n_polarisations)))
    with (
        ThreadPoolExecutor(threads) as pool,
        tqdm(desc="detect", total=len(blocks) * n_dms, disable=not progress) as bar,
    ):
        results = pool.map(score, tasks)
        for block in blocks:
            by_dm = []
            for _ in range(n_dms):
                by_dm.append(add_scores(np.array([next(results) for _ in setup.polarisations])))
                bar.update()
            filters = np.repeat(block.filters, np.diff(block.edges), axis=0)
            start = block.starts
            dedispersed = np.array(by_dm[1:], np.float32).reshape(*shapes[1][:2], len(start))
            parts.append(Scores(settings, filters, start, by_dm[0], dedispersed))
    return merge_scores(parts)


def _score_block(
    source: VisibilitySource,
    block: Block,
    polarisation: int,
    dm: float,
    levels: list[list[Node]],
    wanted: list[Node],
    needs_eigenvalue: Callable[[Node], bool],
    closure_sums: ClosureSums,
) -> NDArray[np.float32]:
    """(wanted node, trial)."""
    n_antennas, edges, filters = source.setup.n_antennas, block.edges, block.filters
    per_burst = BRIGHT_NODE_SCORE / (MAX_NOISE_RISE - 1 + _BURST_POWER / source.setup.shape[-1])
    scores = {}
    for filtered in walk_pyramid(source, block, polarisation, dm, levels):
        node, strips = filtered.node, filtered.strips
        if node in wanted:
            sums = closure_sums(strips, n_antennas, needs_eigenvalue(node))
            moments, triangle_variances = measure_triangle_variances(strips, edges, n_antennas)
            scores[node], power = score_sums(sums, moments, triangle_variances)
            scores[node] /= np.repeat(_doubt(filtered.factors, n_antennas), np.diff(edges))
            # Only passing brightness counts: lasting excess has been turned down, and leaving
            # it out of some trials would make events of the others.
            above_floor = remove_floors(
                np.stack([scores[node], (power - 1) * per_burst]), edges, filters
            )
            size = np.fmax(*np.abs(above_floor))[None]
            if np.any(bright := size > BRIGHT_NODE_SCORE):
                shadows = find_shadows(np.where(bright, size, 0), block.starts, edges, filters)
                strips[:, np.flatnonzero(shadows)] = 0
    return np.array([scores[node] for node in wanted])


def _doubt(factors: NDArray[np.float32], n_antennas: int) -> NDArray[np.float32]:
    """(sweep,) what to divide scores by. The variance of baselines that were turned down is a
    drifting sky's, not noise, and it closes by chance more often, above all on few antennas."""
    factors = factors.reshape(len(factors), -1)[:, : count_baselines(n_antennas)]
    share = np.where(factors < 1, factors, 0).sum(axis=1) / factors.sum(axis=1)
    return 1 + _LEAK_DOUBT * min(1, _FEW_ANTENNAS / n_antennas) * share
