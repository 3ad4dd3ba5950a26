"""Score one block in one polarisation at one dispersion measure."""

from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from triflare.closure.backend import choose_closure_sums
from triflare.closure.significance import EIGENVALUE_MIN_ANTENNAS, MAX_NOISE_RISE, score_sums
from triflare.closure.variance import measure_triangle_variances
from triflare.core.visibilities import VisibilitySource
from triflare.detect.floor import remove_floors
from triflare.detect.outliers import BRIGHT_NODE_SCORE, find_shadows
from triflare.detect.plan import COARSE_LEVEL_NODES, Block, plan_dms, plan_levels, tries_dm
from triflare.detect.pyramid import FilteredNode, walk_pyramid
from triflare.detect.settings import DetectSettings

_LEAK_DOUBT = 0.4  # on arrays of up to _FEW_ANTENNAS, when all baselines are turned down
_FEW_ANTENNAS = 10
_CHANCE_POWER = 30.0  # summed over baselines: the most that chance adds to a small array's power


class BlockScorer:
    """Holds no state between calls, so threads may share one."""

    def __init__(self, source: VisibilitySource, settings: DetectSettings) -> None:
        self._source = source
        self._n_antennas, self._n_baselines = source.setup.n_antennas, source.setup.shape[-1]
        self._levels = plan_levels(len(source.setup.freq_hz), settings)
        self._closure_sums = choose_closure_sums(settings.device, self._n_antennas)
        self.dms = plan_dms(source.setup, settings)
        self.nodes = [node for level in self._levels for node in level]
        self.coarse_nodes = [
            node for level in self._levels if len(level) <= COARSE_LEVEL_NODES for node in level
        ]
        gains = settings.method == "matched" and self._n_antennas >= EIGENVALUE_MIN_ANTENNAS
        self._eigenvalue_nodes = self.coarse_nodes if gains else []

    def score(self, block: Block, dm_index: int, polarisation: int) -> NDArray[np.float32]:
        """(node, trial): all nodes at the first dispersion measure, and else the coarse ones."""
        rows = {node: row for row, node in enumerate(self.coarse_nodes if dm_index else self.nodes)}
        scores = np.full((len(rows), block.edges[-1]), np.nan, np.float32)
        tried = tries_dm(self._source.setup, self.dms, dm_index, block.filters[:, 0])
        if not tried.any():
            return scores
        trials = np.repeat(tried, np.diff(block.edges))
        block = replace(block, sweeps=tuple(compress(block.sweeps, tried)))
        dm = self.dms[dm_index]
        for filtered in walk_pyramid(self._source, block, polarisation, dm, self._levels):
            if filtered.node in rows:
                scores[rows[filtered.node], trials] = self._score_node(filtered, block)
            del filtered  # and with it the sub-band's data, before the next is read
        return scores

    def _score_node(self, filtered: FilteredNode, block: Block) -> NDArray[np.float32]:
        """(trial,). Also clears the trials that a bright event keeps out of the wider nodes."""
        strips, edges, filters = filtered.strips, block.edges, block.filters
        sums = self._closure_sums(strips, self._n_antennas, filtered.node in self._eigenvalue_nodes)
        variances = measure_triangle_variances(strips, edges, self._n_antennas)
        scores, power = score_sums(sums, *variances)
        scores /= np.repeat(self._doubt(filtered.factors), np.diff(edges))

        # A burst that does not close shows in the power. Only passing brightness counts: lasting
        # excess has been turned down, and clearing some of its trials would make events of others.
        burst = MAX_NOISE_RISE - 1 + _CHANCE_POWER / self._n_baselines
        both = np.stack([scores, (power - 1) * (BRIGHT_NODE_SCORE / burst)])
        size = np.fmax(*np.abs(remove_floors(both, edges, filters)))[None]
        if np.any(bright := size > BRIGHT_NODE_SCORE):
            shadows = find_shadows(np.where(bright, size, 0), block.starts, edges, filters)
            strips[:, np.flatnonzero(shadows)] = 0
        return scores

    def _doubt(self, factors: NDArray[np.float32]) -> NDArray[np.float32]:
        """(sweep,) what to divide scores by. The variance of baselines that were turned down is a
        drifting sky's, not noise, and it closes by chance more often, above all on few antennas."""
        factors = factors.reshape(len(factors), -1)[:, : self._n_baselines]
        share = np.where(factors < 1, factors, 0).sum(axis=1) / factors.sum(axis=1)
        return 1 + _LEAK_DOUBT * min(1, _FEW_ANTENNAS / self._n_antennas) * share
