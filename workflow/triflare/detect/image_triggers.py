"""The triggers of the image search, over all the fields of an observation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.imaging.false_alarms import ImageTrials, count_trials
from triflare.imaging.field_images import FieldImages
from triflare.imaging.field_search import search_field
from triflare.imaging.product import StoredImages
from triflare.imaging.settings import ImagingSettings
from triflare.imaging.trials import Trial, Window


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

    def widest(field: FieldImages) -> int:
        return min(settings.max_width_steps or len(field), len(field) // 2)

    fields = map(images.field, images.imaged_fields)
    trials = sum((count_trials(field, widest(field)) for field in fields), ImageTrials())
    triggers = []
    for index in images.imaged_fields:
        field = images.field(index)
        for each in search_field(field, widest(field), trials, max_false_alarms):
            trial, extent = each.pulse.trial, each.pulse.extent
            steps, (first, stop, dm_index) = range(trial.start, trial.stop), trial.window
            chance = trials.false_alarms(each.significance, trial.window == images.band.whole)
            crossed = range(*each.pulse.crossed[:2])
            where = index, each.offset, steps, range(first, stop), dm_index, extent, crossed
            triggers.append(ImageTrigger(*where, each.significance, each.thermal_snr, chance))
    listed = [trigger for trigger in triggers if trigger.false_alarms <= max_false_alarms]
    return sorted(listed, key=lambda trigger: -trigger.significance)
