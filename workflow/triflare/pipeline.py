"""The chain of a search's stages, for the workflow, the library, recovery and training alike.

    sub-bands -> Scores -> Detections -> Measurements -> SearchResult

A stage is imported when it runs, so that a job of the workflow loads only its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from triflare.classify.settings import ClassifySettings
from triflare.core.candidates import SearchResult
from triflare.core.visibilities import Visibilities, VisibilitySource
from triflare.detect.settings import DetectSettings
from triflare.ingest.averaging import average_visibilities
from triflare.ingest.coverage import measure_coverage, require_searchable
from triflare.ingest.product import stored_temporarily
from triflare.ingest.settings import IngestSettings
from triflare.measure.settings import LocaliseSettings

if TYPE_CHECKING:
    from triflare.detect.scores import Scores
    from triflare.detect.triggers import Detections
    from triflare.measure.measurements import Measurements


@dataclass(frozen=True)
class Pipeline:
    """The stages that follow `ingest`. A job of the workflow calls one, and `run` calls them all.

    Stages run their own threads, so they hold those of BLAS to one.
    """

    source: VisibilitySource
    threads: int = 1

    def run(
        self,
        detect: DetectSettings = DetectSettings(),
        classify: ClassifySettings = ClassifySettings(),
        localise: LocaliseSettings = LocaliseSettings(),
        seed: int = 0,
    ) -> SearchResult:
        detections = self.detect(detect, classify.max_false_alarms)
        return self.classify(self.measure(detections, localise), classify, seed)

    def detect(self, settings: DetectSettings, max_false_alarms: float) -> Detections:
        return self.find_triggers(self.score(settings), max_false_alarms)

    def score(
        self, settings: DetectSettings, part: int = 0, n_parts: int = 1, progress: bool = False
    ) -> Scores:
        """The trials of one of `n_parts` stretches of time. `merge_scores` joins the parts."""
        from triflare.detect.scoring import score_trials

        options = {"part": part, "n_parts": n_parts, "threads": self.threads}
        return score_trials(self.source, settings, **options, progress=progress)

    def find_triggers(self, scores: Scores, max_false_alarms: float) -> Detections:
        from triflare.detect.triggers import find_triggers

        return find_triggers(self.source.setup, scores, max_false_alarms)

    def measure(self, detections: Detections, localise: LocaliseSettings | None) -> Measurements:
        """Without `localise`, no position or emitter is looked for."""
        from triflare.measure.measurements import measure_triggers

        with threadpool_limits(1):
            return measure_triggers(self.source, detections, localise, threads=self.threads)

    def classify(
        self, measurements: Measurements, settings: ClassifySettings, seed: int = 0
    ) -> SearchResult:
        from triflare.classify.labelling import classify_triggers

        with threadpool_limits(1):
            return classify_triggers(
                self.source, measurements, settings, seed=seed, threads=self.threads
            )


def search(
    observation: str | Path | Sequence[str | Path] | Visibilities,
    *,
    ingest: IngestSettings = IngestSettings(),
    detect: DetectSettings = DetectSettings(),
    classify: ClassifySettings = ClassifySettings(),
    localise: LocaliseSettings = LocaliseSettings(),
    seed: int = 0,
    threads: int = 1,
) -> SearchResult:
    """Search a file, the several files of one observation, or visibilities in memory.

    A file's sub-bands pass through a temporary folder (set TMPDIR to move it), so memory does not
    grow with its length. Raises InputError if the observation cannot be searched.
    """
    if isinstance(observation, Visibilities):
        vis = average_visibilities(observation, ingest)
        coverage = measure_coverage(vis.weight, vis.setup.n_antennas)
        require_searchable("the visibilities", vis.setup, coverage, n_averaged_rows=0)
        return Pipeline(vis, threads).run(detect, classify, localise, seed)
    paths = [observation] if isinstance(observation, str | Path) else observation
    with stored_temporarily([Path(path) for path in paths], ingest, threads=threads) as source:
        result = Pipeline(source, threads).run(detect, classify, localise, seed)
        return replace(result, description=source.description)
