"""The main mechanisms and thresholds of the sky model and the image search.

They are no settings: a search always uses these values, and `evaluate.ablation` varies them.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    source_sigmas: float = 6.0  # over thermal noise, for a peak to enter the model
    max_cycles: int = 32
    follows_gains: bool = True
    follows_scale: bool = True  # a change that the sources share goes into the gains
    max_flux_wander: float = 0.02  # rms; more is not followed, so that pulses stay in the data
    max_shift_rad: float = 1.0  # of a source's wander, as an rms phase over the baselines
    max_flares: int = 16  # in a chunk; each takes a little from a pulse elsewhere
    flare_sigmas: float = 20.0  # fainter events leak under 1 sigma into gains and other pixels
    weighs_by_scatter: bool = True
    removes_fringes: bool = True
    measures_tails: bool = True
    peaks_per_step: float = 1.0  # that noise may propose, in each kind of snapshot
    tests_antennas: bool = True
