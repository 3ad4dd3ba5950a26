"""The closure search's safeguards. The experiment `closure_ablation` shows the worth of each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ClosureTuning:
    leakage_error: float = 4.0  # over the number of antennas, when all baselines are downweighted
    removes_floor: bool = True
    max_scatter_rise: float = 2.5  # so that a source that varies all the time does not hide itself
    discounts_by_dips: bool = True
    measures_tails: bool = True
    max_rounds: int = 8
