"""The HTML report and the VOTable. Templates escape every value."""

import base64
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from triflare.core.candidates import SKY_LABELS, SearchResult
from triflare.core.products import atomic_path
from triflare.core.version import __version__
from triflare.ingest.unsearched import unsearched_sentence
from triflare.report import panels
from triflare.report.follow_up import describe_follow_up
from triflare.report.names import utc_text
from triflare.report.significance_plot import lay_out_plot
from triflare.report.table import (
    BELIEVABLE_FALSE_ALARMS,
    COLUMN,
    Row,
    list_sources,
    printable,
    source_cells,
)
from triflare.report.verdicts import Verdict

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_votable(path: Path, rows: Sequence[Row]) -> None:
    _render("candidates.vot", path, rows=rows)


def write_html(
    path: Path,
    rows: Sequence[Row],
    results: Mapping[str, SearchResult],
    skipped: Mapping[str, str],
    pictures: Mapping[int, bytes],
    provenance: Mapping[str, str],
    verdicts: Mapping[str, Verdict],
) -> None:
    rows_of = defaultdict(list)
    for row in rows:
        rows_of[row.observation].append(row)
    in_sky = [row for row in rows if row.candidate.label in SKY_LABELS]
    _render(
        "report.html",
        path,
        rows=sorted(rows, key=lambda r: (not r.is_believable, r.candidate.label not in SKY_LABELS)),
        believable=Counter(row.candidate.label for row in in_sky if row.is_believable),
        doubtful={row.id for row in in_sky if not row.is_believable},
        labels=Counter(row.candidate.label for row in rows),
        empty_columns={name for name in COLUMN if not any(r.cells[name] for r in rows)}
        - {"verdict"},
        limit=BELIEVABLE_FALSE_ALARMS,
        sources=[
            source_cells(source) | {"best": source.events[0] + 1}
            for source in list_sources(rows)
            if source.match or len(source.events) > 1
        ],
        follow_ups={row.id: describe_follow_up(row, results[row.observation]) for row in rows},
        searched=[_describe(name, result, rows_of[name]) for name, result in results.items()],
        number_of={name: number for number, name in enumerate(results, 1)},
        skipped=skipped,
        pictures={id_: base64.b64encode(png).decode() for id_, png in pictures.items() if png},
        failed_pictures=[id_ for id_, png in sorted(pictures.items()) if not png],
        panels=panels,
        with_error=_with_error,
        provenance=provenance,
        verdicts=list(verdicts.items()),
    )


def _describe(name: str, result: SearchResult, rows: Sequence[Row]) -> dict[str, Any]:
    setup = result.setup
    return {
        "name": name,
        "result": result,
        "setup": setup,
        "start": utc_text(setup.mjd[0]),
        "step_s": np.median(setup.step_s),
        "searched_steps": np.isfinite(result.peak_significance).sum(),
        "freq_lo_mhz": setup.edges_hz.min() / 1e6,
        "freq_hi_mhz": setup.edges_hz.max() / 1e6,
        "unsearched": unsearched_sentence(result.description),
        "plot": lay_out_plot(result, rows),
    }


def _with_error(value: str, error: str) -> str:
    """Both to the second digit of the error."""
    decimals = max(0, 1 - int(np.floor(np.log10(float(error)))))
    return f"{float(value):.{decimals}f} ± {float(error):.{decimals}f}"


def _render(template: str, path: Path, **values: Any) -> None:
    stream = TEMPLATES.get_template(template).stream(columns=COLUMN, version=__version__, **values)
    with atomic_path(path) as scratch:
        stream.dump(str(scratch), encoding="utf-8")
