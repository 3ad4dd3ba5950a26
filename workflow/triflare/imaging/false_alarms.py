"""How often noise gives a peak of some height anywhere in the images of an observation."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from triflare.imaging.field_images import FieldImages
from triflare.imaging.pulses import TRIALS_PER_WIDTH
from triflare.imaging.trials import plan_spans, plan_widths
from triflare.sky.point_sources import beam_axes

# The shares of an observation's false alarms:
CLOSURE_SHARE, WHOLE_BAND_SHARE, PART_BAND_SHARE = 0.4, 0.55, 0.05
# Trials overlap in time and in the band, and the coarse grid misses some of the peaks of noise.
_INDEPENDENT_SHARE = 0.5


@dataclass(frozen=True)
class ImageTrials:
    """Counted in beams: the area times sqrt(det) of the beam's curvature, over (2 pi)^(3/2).

    By Rice's formula, an image of noise has beams x z exp(-z^2 / 2) peaks above z sigma.
    """

    whole_band: float = 0.0
    part_band: float = 0.0  # narrow or dispersed

    def __add__(self, other: "ImageTrials") -> "ImageTrials":
        return ImageTrials(self.whole_band + other.whole_band, self.part_band + other.part_band)

    @property
    def narrow_odds(self) -> float:
        return max(1.0, self._counted(False) / self._counted(True))

    def false_alarms(self, sigmas: float, whole_band: bool) -> float:
        """In the whole observation, by all searches together, if each were cut at this level."""
        sigmas = max(sigmas, 1)
        return self._counted(whole_band) * sigmas * math.exp(-(sigmas**2) / 2)

    def threshold(self, false_alarms: float, whole_band: bool = True) -> float:
        if self.false_alarms(1, whole_band) < false_alarms:
            return 1.0
        return brentq(lambda sigmas: self.false_alarms(sigmas, whole_band) - false_alarms, 1, 40)

    def _counted(self, whole_band: bool) -> float:
        if whole_band:
            return _INDEPENDENT_SHARE * max(self.whole_band, 1) / WHOLE_BAND_SHARE
        return _INDEPENDENT_SHARE * self.part_band / PART_BAND_SHARE


def count_beams(field: FieldImages) -> float:
    step = int(field.weight.sum(axis=1).argmax())
    ((piece, _),) = field.read(range(step, step + 1))
    beam_area = abs(np.linalg.det(beam_axes(piece, np.zeros((1, 2)))[0]))
    return max(1.0, np.pi * field.plan.whole_grid.radius**2 / beam_area / (2 * np.pi) ** 1.5)


def count_trials(field: FieldImages, widest: int) -> ImageTrials:
    band = field.band
    n_spans = len(plan_spans(len(field), plan_widths(widest, dense=True), TRIALS_PER_WIDTH))
    trials = count_beams(field) * n_spans * np.mean(field.weight.any(axis=1))
    return ImageTrials(trials, trials * (len(band.narrow) + len(band.dispersed)))
