"""Write everything that a user reads after a search."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from triflare.core.candidates import Candidate, SearchResult
from triflare.core.products import atomic_path, load
from triflare.report.gallery import draw_pictures
from triflare.report.limits import LIMIT_COLUMNS, limit_cells
from triflare.report.pages import write_html, write_votable
from triflare.report.settings import ReportSettings
from triflare.report.table import (
    COLUMNS,
    SOURCE_COLUMNS,
    Row,
    list_sources,
    rank_candidates,
    source_cells,
    write_csv,
)
from triflare.report.verdicts import Verdict
from triflare.sources.settings import SourceSettings


def write_summary(
    folder: Path,
    results: Mapping[str, SearchResult],
    settings: ReportSettings,
    *,
    skipped: Mapping[str, str] | None = None,
    provenance: Mapping[str, str] | None = None,
    verdicts: Mapping[str, Verdict] = {},
    sources: SourceSettings = SourceSettings(),
    threads: int = 1,
) -> list[Row]:
    """Write the tables, the pictures and the report of `results`, which are by observation name.

    `skipped` gives a reason by observation name, and `provenance` a text by file name.
    """
    rows = rank_candidates(results, verdicts, sources)
    pictures = draw_pictures(rows, results, settings.max_pictures, threads)
    (folder / "candidate_pictures").mkdir(parents=True, exist_ok=True)
    files = {f"candidate_pictures/{id_}.png": png for id_, png in pictures.items() if png}
    files |= {name: text.encode() for name, text in (provenance or {}).items()}
    for name, content in files.items():
        with atomic_path(folder / name) as scratch:
            scratch.write_bytes(content)
    page = folder / "report.html"
    write_html(page, rows, results, skipped or {}, pictures, provenance or {}, verdicts)
    write_csv(folder / "sources.csv", SOURCE_COLUMNS, map(source_cells, list_sources(rows)))
    write_csv(folder / "limits.csv", LIMIT_COLUMNS, limit_cells(results))
    write_votable(folder / "candidates.vot", rows)
    write_csv(folder / "candidates.csv", COLUMNS, (row.cells for row in rows))
    return rows


def load_for_summary(path: str | Path) -> SearchResult:
    """A result without the visibilities of its candidates, so that a large batch fits in memory."""
    result = load(path, SearchResult)
    return replace(result, candidates=tuple(map(_without_visibilities, result.candidates)))


def _without_visibilities(candidate: Candidate) -> Candidate:
    evidence = candidate.evidence
    return replace(candidate, evidence=evidence and evidence.without_visibilities())
