"""The triggers of the image search, over all the fields of an observation."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.limits import MISMATCH, Limit, disc_area_deg2
from triflare.imaging.depth import measure_flux_noise
from triflare.imaging.false_alarms import ImageTrials, count_trials
from triflare.imaging.field_images import FieldImages
from triflare.imaging.field_search import Sighting, search_field
from triflare.imaging.product import StoredImages
from triflare.imaging.settings import ImagingSettings
from triflare.imaging.trials import Trial, Window, plan_widths


@dataclass(frozen=True)
class ImageTrigger:
    """A pulse that images to one point. Its steps are counted along its field."""

    field: int  # of `Sky.fields`
    offset: NDArray[np.float64]  # (2,) direction cosines
    steps: range  # of its best trial, at the top of the band
    parts: range  # of the band
    dm_index: int
    extent: range  # the steps that its wings reach
    crossed: range  # `parts`, or all that a burst crosses as it drifts in frequency
    significance: float  # against the local noise
    thermal_snr: float
    false_alarms: float

    @property
    def trial(self) -> Trial:
        window = Window(self.parts.start, self.parts.stop, self.dm_index)
        return Trial(self.steps.start, len(self.steps), window)


def find_image_triggers(
    images: StoredImages, settings: ImagingSettings, max_false_alarms: float
) -> list[ImageTrigger]:
    """Most significant first."""
    trials = _count_all_trials(images, settings)
    triggers = []
    for index in images.imaged_fields:
        field = images.field(index)
        for each in search_field(field, _widest(field, settings), trials, max_false_alarms):
            is_whole = each.pulse.trial.window == images.band.whole
            chance = trials.false_alarms(each.significance, is_whole)
            triggers.append(make_trigger(index, each, chance))
    listed = [trigger for trigger in triggers if trigger.false_alarms <= max_false_alarms]
    return sorted(listed, key=lambda trigger: -trigger.significance)


def make_trigger(field: int, sighting: Sighting, false_alarms: float) -> ImageTrigger:
    trial, extent = sighting.pulse.trial, sighting.pulse.extent
    steps, (first, stop, dm_index) = range(trial.start, trial.stop), trial.window
    crossed = range(*sighting.pulse.crossed[:2])
    where = field, sighting.offset, steps, range(first, stop), dm_index, extent, crossed
    return ImageTrigger(*where, sighting.significance, sighting.thermal_snr, false_alarms)


def find_image_limits(
    images: StoredImages, settings: ImagingSettings, max_false_alarms: float
) -> Iterator[Limit]:
    threshold = _count_all_trials(images, settings).threshold(max_false_alarms)
    for field in map(images.field, images.imaged_fields):
        step_s = images.setup.step_s[field.steps]
        exposure_s = float(step_s @ field.weight.any(axis=1))
        area = disc_area_deg2(np.arcsin(field.plan.whole_grid.radius))
        widths = plan_widths(_widest(field, settings), dense=False)
        fluxes = MISMATCH * threshold * measure_flux_noise(field, widths)
        for width, flux in zip(widths, fluxes.tolist(), strict=True):
            if np.isfinite(flux):
                width_s = width * float(np.median(step_s))
                yield Limit(int(field.steps[0]), "image", width_s, flux, exposure_s, area)


def _widest(field: FieldImages, settings: ImagingSettings) -> int:
    return min(settings.max_width_steps or len(field), len(field) // 2)


def _count_all_trials(images: StoredImages, settings: ImagingSettings) -> ImageTrials:
    fields = map(images.field, images.imaged_fields)
    return sum((count_trials(field, _widest(field, settings)) for field in fields), ImageTrials())
