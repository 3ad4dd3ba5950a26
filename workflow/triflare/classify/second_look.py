"""Look again at the places of repeaters, for pulses too faint for a search of the whole field."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from triflare.classify.findings import Finding
from triflare.classify.labelling import tabulate
from triflare.classify.settings import ClassifySettings
from triflare.classify.steady_sources import is_shared, measure_rise
from triflare.core.candidates import CLASSES, Candidate, SearchResult
from triflare.core.geometry import radec_deg_to_direction
from triflare.core.places import mean_place
from triflare.core.tables import Table
from triflare.core.visibilities import SECONDS_PER_DAY, Setup
from triflare.detect.image_triggers import ImageTrigger, make_trigger
from triflare.imaging.known_place import PlaceTrials, search_place
from triflare.imaging.product import StoredImages
from triflare.measure.image_evidence import add_image_evidence
from triflare.measure.imaged_sky import ImagedSky
from triflare.measure.in_images import ImageMeasurement, measure_image_triggers
from triflare.measure.settings import LocaliseSettings

REMARK = (
    "found by a second look at the position of its source, which repeats; "
    "its false alarms count only the trials at that position"
)
_SHARE_OF_CUT = 0.1  # so that a repeater adds few rows of chance to an observation's
_WIDER = 2  # than the source's widest event, that a pulse may be


def look_again(
    images: StoredImages,
    result: SearchResult,
    repeaters: Sequence[Sequence[Candidate]],
    settings: ClassifySettings,
    localise: LocaliseSettings,
) -> SearchResult:
    """With a row for each new pulse. A repeater is given as its events, in any observation.

    The network knows no pulse this faint, so the source vouches for it and it has no probabilities.
    """
    sky, rows = ImagedSky(images), list(result.candidates)
    n_pictures = sum(each.evidence is not None for each in rows)
    for events in repeaters:
        triggers = Table.of(list(_find(images, rows, events, settings.max_false_alarms)))
        for measured in measure_image_triggers(images, sky, triggers, localise):
            if measured.location.vetoed or is_shared(measured):
                continue
            row = _make_row(images.setup, measured, events)
            if n_pictures < settings.max_pictures:
                unjudged = np.empty((0, len(CLASSES)), np.float32)
                row = add_image_evidence(images, sky, row, measured, unjudged)
                n_pictures += 1
            rows.append(row)
    return replace(result, candidates=tuple(sorted(rows, key=lambda row: -row.significance)))


def _find(
    images: StoredImages, rows: Sequence[Candidate], events: Sequence[Candidate], cut: float
) -> Iterator[ImageTrigger]:
    setup, cut = images.setup, _SHARE_OF_CUT * cut
    own = [each for each in events if any(each is row for row in rows)]
    ra_deg, dec_deg, _ = mean_place(own or events)  # its own share the error of their frame
    longest_s, places = max(each.width_s for each in events), {}
    for index in images.imaged_fields:
        steps, plan = images.sky.fields[index].field.steps, images.sky.fields[index].plan
        direction = radec_deg_to_direction(ra_deg, dec_deg, setup.phase_centre_rad[steps[0]])
        if plan and direction[2] > 0 and np.hypot(*direction[:2]) <= plan.whole_grid.radius:
            widest = _WIDER * max(round(longest_s / np.median(setup.step_s[steps])), 1)
            places[index] = direction[:2], len(steps), min(widest, len(steps) // 2)
    trials = PlaceTrials.count([each[1:] for each in places.values()], images.band)
    for index, (offset, _, widest) in places.items():
        field = images.field(index)
        is_listed = _mark_listed(setup, field.steps, rows)
        for each in search_place(field, offset, is_listed, widest, trials, cut):
            yield make_trigger(index, each, trials.false_alarms(each.significance, each.pulse))


def _mark_listed(
    setup: Setup, steps: NDArray[np.int64], rows: Sequence[Candidate]
) -> NDArray[np.bool_]:
    """(step,) those of a row. A pulse there is that row, or may be its side lobe."""
    is_listed = np.zeros(len(steps), bool)
    for row in rows:
        apart_s = np.abs(setup.mjd[steps] - row.mjd) * SECONDS_PER_DAY
        is_listed |= apart_s < row.width_s / 2 + setup.step_s[steps] / 4
    return is_listed


def _make_row(setup: Setup, measured: ImageMeasurement, events: Sequence[Candidate]) -> Candidate:
    ra_deg, dec_deg, error_deg = mean_place(events)
    return replace(
        tabulate(setup, Finding(measured), has_dm=True),
        label="variable" if measure_rise(measured) < 1 else "transient",
        ra_deg=ra_deg,
        dec_deg=dec_deg,
        position_error_deg=max(error_deg, measured.location.error_deg),
        remark=REMARK,
    )
