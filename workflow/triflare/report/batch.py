"""Sum up a batch from the last product of each of its observations."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from triflare.config.samples import ObservationFiles
from triflare.core.products import atomic_path
from triflare.ingest.unsearched import unsearched_sentence
from triflare.planning.refusals import find_refusal, refusal_line
from triflare.report.provenance import describe_run
from triflare.report.settings import ReportSettings
from triflare.report.summary import load_for_summary, write_summary
from triflare.report.verdicts import VERDICTS, read_verdicts


def summarise_batch(
    table: Path,
    notices: Path,
    products: Mapping[ObservationFiles, Path],
    settings: ReportSettings,
    run: Sequence[tuple[str, Any]],
    threads: int = 1,
) -> None:
    """Write the summary beside `table`, and to `notices` what the terminal should add to it."""
    results, skipped = {}, {}
    for observation, product in products.items():
        if reason := find_refusal([product]):
            skipped[observation.name] = refusal_line(observation.paths, reason)
        else:
            results[observation.name] = load_for_summary(product)
    sections = dict(run)
    write_summary(
        table.parent,
        results,
        settings,
        skipped=skipped,
        provenance=describe_run(sections),
        verdicts=read_verdicts(table.with_name(VERDICTS)),
        sources=sections["sources"],
        threads=threads,
    )
    sentences = {name: unsearched_sentence(each.description) for name, each in results.items()}
    with atomic_path(notices) as scratch:
        lines = (f"{name}: {sentence}\n" for name, sentence in sentences.items() if sentence)
        scratch.write_text("".join(lines), encoding="utf-8")
