"""The chain of a search's stages, for the workflow, the library, recovery and training alike.

    sub-bands -> Mask -> Sky -> StoredImages -> Scores -> Detections -> Measurements -> SearchResult

A stage is imported when it runs, so that a job of the workflow loads only its own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from math import isnan
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from triflare.classify.settings import ClassifySettings
from triflare.core.candidates import Candidate, SearchResult
from triflare.core.fields import list_fields
from triflare.core.limits import Limit
from triflare.core.places import list_repeaters
from triflare.core.products import load
from triflare.core.tables import Table
from triflare.core.threads import using_threads
from triflare.core.visibilities import Visibilities, VisibilitySource, VisibilityStream
from triflare.detect.methods import METHODS, uses_images
from triflare.detect.settings import DetectSettings
from triflare.flag.mask import Mask, MaskedVisibilities
from triflare.imaging.settings import ImagingSettings
from triflare.ingest.averaging import average_visibilities, select_visibilities
from triflare.ingest.coverage import measure_coverage, require_searchable
from triflare.ingest.observation import open_observation
from triflare.ingest.product import StoredVisibilities, stored_temporarily
from triflare.ingest.settings import IngestSettings
from triflare.measure.settings import LocaliseSettings

if TYPE_CHECKING:
    from triflare.detect.scores import Scores
    from triflare.detect.triggers import Detections
    from triflare.imaging.product import StoredImages
    from triflare.ingest.files import Input
    from triflare.measure.measurements import Measurements
    from triflare.sky.survey import Sky


@dataclass(frozen=True)
class Pipeline:
    """The stages that follow `ingest`. A job of the workflow calls one, and `run` calls them all.

    The stages after `flag` see the data through the mask that `with_mask` gave them. Those after
    `image` search what is left of the steady sky, and its images, which `with_images` gave them.
    """

    source: VisibilitySource
    threads: int = 1
    mask: Mask | None = None
    images: StoredImages | None = None

    @classmethod
    def stored(
        cls, visibilities: Sequence[str | Path], mask: Sequence[str | Path], threads: int
    ) -> Pipeline:
        """From all the parts that `ingest` and `flag` wrote."""
        pipeline = cls(StoredVisibilities(visibilities), threads)
        return pipeline.with_mask([load(path, Mask) for path in mask])

    def run(
        self,
        detect: DetectSettings = DetectSettings(),
        classify: ClassifySettings = ClassifySettings(),
        localise: LocaliseSettings = LocaliseSettings(),
        seed: int = 0,
        imaging: ImagingSettings = ImagingSettings(),
        sky: Sky | None = None,
        all_hands: Callable[[], VisibilityStream] | None = None,
    ) -> SearchResult:
        """`sky` spares modelling the steady sky again, where the same one is searched often.
        Without `all_hands`, no V/I is measured."""
        with self.imaged(detect, imaging, localise, sky) as pipeline:
            detections = pipeline.detect(detect, classify.max_false_alarms, imaging)
            result = pipeline.classify(pipeline.measure(detections, localise), classify, seed)
            result = pipeline.add_polarisation(result, all_hands) if all_hands else result
            repeaters = list_repeaters(result.candidates)
            return pipeline.look_again(result, repeaters, classify, localise)

    @contextmanager
    def imaged(
        self,
        detect: DetectSettings,
        imaging: ImagingSettings,
        localise: LocaliseSettings,
        sky: Sky | None = None,
    ) -> Iterator[Pipeline]:
        """This pipeline with its mask, and with its images in a temporary folder, as far as the
        settings ask for those."""
        masked = self.with_mask([self.flag()] if METHODS[detect.method].cleans else [])
        if not uses_images(detect.method, imaging):
            yield masked
            return
        with TemporaryDirectory(prefix="triflare.") as folder:
            masked.image(Path(folder, "imaging.h5"), sky or masked.model_sky(localise), detect)
            pipeline = masked.with_images([Path(folder, "imaging.h5")])
            assert pipeline.images
            with pipeline.images:
                yield pipeline

    def flag(self, part: int = 0, n_parts: int = 1) -> Mask:
        """The mask of one of `n_parts` stretches of time."""
        from triflare.flag.finding import find_mask

        with using_threads(self.threads):
            return find_mask(self.source, part, n_parts)

    def with_mask(self, parts: Sequence[Mask]) -> Pipeline:
        """`parts` are all that `flag` gave; none if the method masks nothing."""
        if not parts:
            return self
        mask = Mask.merge(parts)
        return replace(self, source=MaskedVisibilities(self.source, mask), mask=mask)

    def model_sky(self, localise: LocaliseSettings) -> Sky:
        from triflare.sky.survey import survey_sky

        with using_threads(self.threads):
            return survey_sky(self.source, localise.field_radius_deg)

    def image(
        self,
        path: str | Path,
        sky: Sky,
        detect: DetectSettings,
        part: int = 0,
        n_parts: int = 1,
        progress: bool = False,
    ) -> None:
        """Write the images and residuals of one of `n_parts` stretches of time."""
        from triflare.detect.trials import list_dms
        from triflare.imaging.product import write_images

        dms = list_dms(self.source.setup, detect)
        with using_threads(self.threads):
            write_images(path, self.source, sky, dms, part=part, n_parts=n_parts, progress=progress)

    def with_images(self, paths: Sequence[str | Path]) -> Pipeline:
        """`paths` are all the parts that `image` wrote; none if there was no imaging."""
        if not paths:
            return self
        from triflare.imaging.product import StoredImages

        images = StoredImages(paths, self.source)
        return replace(self, source=images, images=images)

    def detect(
        self,
        settings: DetectSettings,
        max_false_alarms: float,
        imaging: ImagingSettings = ImagingSettings(),
    ) -> Detections:
        return self.find_triggers(self.score(settings), max_false_alarms, imaging)

    def score(
        self, settings: DetectSettings, part: int = 0, n_parts: int = 1, progress: bool = False
    ) -> Scores:
        """The trials of one of `n_parts` stretches of time. `merge_scores` joins the parts."""
        from triflare.detect.scoring import score_trials

        return score_trials(
            self.source,
            settings,
            part=part,
            n_parts=n_parts,
            threads=self.threads,
            progress=progress,
        )

    def find_triggers(
        self, scores: Scores, max_false_alarms: float, imaging: ImagingSettings = ImagingSettings()
    ) -> Detections:
        """The triggers of both searches, and each field's limits by the deeper of the two."""
        from triflare.detect.limits import closure_limits
        from triflare.detect.triggers import find_triggers

        share, in_images = 1.0, []
        limits: list[Limit] = []
        if self.images and self.images.imaged_fields:
            from triflare.detect.image_triggers import find_image_limits, find_image_triggers
            from triflare.imaging.false_alarms import CLOSURE_SHARE

            share = CLOSURE_SHARE
            with using_threads(self.threads):
                in_images = find_image_triggers(self.images, imaging, max_false_alarms)
                limits += find_image_limits(self.images, imaging, max_false_alarms)
        found = find_triggers(
            self.source, scores, max_false_alarms, share=share, threads=self.threads
        )
        imaged = {limit.step for limit in limits}
        for field in list_fields(self.source.setup):
            limits += () if field.steps[0] in imaged else closure_limits(self.source, field, found)
        limits.sort(key=lambda limit: limit.step)
        return replace(found, in_images=Table.of(in_images), limits=Table.of(limits))

    def measure(self, detections: Detections, localise: LocaliseSettings | None) -> Measurements:
        """Without `localise`, no position or emitter is looked for."""
        from triflare.measure.measurements import measure_triggers

        with using_threads(self.threads):
            return measure_triggers(
                self.source, detections, localise, threads=self.threads, images=self.images
            )

    def classify(
        self, measurements: Measurements, settings: ClassifySettings, seed: int = 0
    ) -> SearchResult:
        from triflare.classify.labelling import classify_triggers

        options = {"seed": seed, "threads": self.threads}
        with using_threads(self.threads):
            result = classify_triggers(
                self.source, measurements, settings, **options, images=self.images
            )
        return replace(
            result,
            searches=self.images.sky.describe(result.setup) if self.images else "",
            masked=self.mask.describe(result.setup) if self.mask else "",
            limits=tuple(measurements.detections.limits.rows(Limit)),
        )

    def add_polarisation(
        self, result: SearchResult, all_hands: Callable[[], VisibilityStream]
    ) -> SearchResult:
        """V/I for the placed candidates. `all_hands` opens the observation again, if any is."""
        from triflare.extract.stokes import stokes_of

        if all(isnan(candidate.ra_deg) for candidate in result.candidates):
            return result
        if "V" not in stokes_of((channels := all_hands()).setup.polarisations):
            return result
        from triflare.extract.fractions import add_v_fractions

        searched = self.source.setup, self.mask, self.images
        with using_threads(self.threads):
            return replace(
                result, candidates=add_v_fractions(result.candidates, channels, *searched)
            )

    def look_again(
        self,
        result: SearchResult,
        repeaters: Sequence[Sequence[Candidate]],
        classify: ClassifySettings,
        localise: LocaliseSettings,
    ) -> SearchResult:
        """With the fainter pulses of some sources, each given as its events in any observation."""
        if not (self.images and repeaters):
            return result
        from triflare.classify.second_look import look_again

        with using_threads(self.threads):
            return look_again(self.images, result, repeaters, classify, localise)


def search(
    observation: Input | Visibilities,
    *,
    ingest: IngestSettings = IngestSettings(),
    detect: DetectSettings = DetectSettings(),
    classify: ClassifySettings = ClassifySettings(),
    localise: LocaliseSettings = LocaliseSettings(),
    imaging: ImagingSettings = ImagingSettings(),
    seed: int = 0,
    threads: int = 1,
) -> SearchResult:
    """Search a file, the several files of one observation, a UVData, or `Visibilities`.

    Sub-bands and images pass through a temporary folder (set TMPDIR to move it), so memory does
    not grow with a file's length. Raises InputError if the observation cannot be searched.
    """
    settings = detect, classify, localise, seed, imaging
    if isinstance(observation, Visibilities):
        vis = average_visibilities(observation, ingest)
        coverage = measure_coverage(vis.weight, vis.setup.n_antennas)
        require_searchable("the visibilities", vis.setup, coverage, n_averaged_rows=0)
        in_memory = partial(select_visibilities, observation, ingest)
        return Pipeline(vis, threads).run(*settings, all_hands=in_memory)
    with stored_temporarily(observation, ingest, threads=threads) as source:
        in_files = partial(open_observation, observation, ingest, all_hands=True)
        result = Pipeline(source, threads).run(*settings, all_hands=in_files)
        return replace(result, description=source.description, origin=source.origin)
