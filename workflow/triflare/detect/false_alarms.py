"""How often chance gives a closure trigger of some significance in an observation."""

import math
from dataclasses import dataclass
from statistics import NormalDist

# Trials overlap in time, width and level, and each one's noise and floor are measured on data that
# include it. On simulated noise they pass a threshold as often as this share of independent ones.
_INDEPENDENT_SHARE = 0.6
_NARROWBAND_SHARE = 0.05  # of the false alarms; the rest go to the whole band
LOWEST_THRESHOLD = 1.0


@dataclass(frozen=True)
class ClosureTrials:
    broadband: int
    narrowband: int
    share: float  # of the observation's false alarms that the closure search has

    def false_alarms(self, significance: float, narrowband: bool) -> float:
        """0.6 N Q(z) over the share that these N trials have, for the normal upper tail Q."""
        return self._counted(narrowband) * math.erfc(significance / math.sqrt(2)) / 2

    def threshold(self, false_alarms: float) -> float:
        """Over the whole band. That of a single group is higher."""
        tail = min(false_alarms / self._counted(narrowband=False), 0.5)
        return max(-NormalDist().inv_cdf(tail), LOWEST_THRESHOLD)

    def _counted(self, narrowband: bool) -> float:
        broad = max(self.broadband, 1) / (1 - _NARROWBAND_SHARE)
        count = max(self.narrowband / _NARROWBAND_SHARE, broad) if narrowband else broad
        return _INDEPENDENT_SHARE * count / self.share
