"""All the stages of a search in one call, for notebooks and scripts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from triflare.classify.labelling import classify_events
from triflare.classify.settings import ClassifySettings
from triflare.core.candidates import SearchResult
from triflare.core.visibilities import Visibilities, VisibilitySource
from triflare.detect.scoring import score_trials
from triflare.detect.settings import DetectSettings
from triflare.ingest.averaging import average_visibilities
from triflare.ingest.coverage import measure_coverage, require_searchable
from triflare.ingest.product import stored_temporarily
from triflare.ingest.settings import IngestSettings
from triflare.measure.positions import localise_candidates
from triflare.measure.settings import LocaliseSettings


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

    def search_subbands(source: VisibilitySource) -> SearchResult:
        with threadpool_limits(1):  # the stages run their own threads
            scores = score_trials(source, detect, threads=threads)
            result = classify_events(source, scores, classify, seed=seed, threads=threads)
        return localise_candidates(result, localise, threads=threads)

    if isinstance(observation, Visibilities):
        vis = average_visibilities(observation, ingest)
        coverage = measure_coverage(vis.weight, vis.setup.n_antennas)
        require_searchable("the visibilities", vis.setup, coverage, n_averaged_rows=0)
        return search_subbands(vis)
    paths = [observation] if isinstance(observation, str | Path) else observation
    with stored_temporarily([Path(path) for path in paths], ingest, threads=threads) as source:
        return replace(search_subbands(source), description=source.description)
