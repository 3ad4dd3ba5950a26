"""Sum up a batch from the last product of each of its observations."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from triflare.config.samples import ObservationFiles
from triflare.core.products import atomic_path
from triflare.ingest.unsearched import unsearched_sentence
from triflare.planning.refusals import find_refusal, refusal_line
from triflare.report.provenance import describe_run
from triflare.report.repeaters import add_fainter_pulses
from triflare.report.settings import ReportSettings
from triflare.report.summary import load_for_summary, write_summary
from triflare.report.totals import describe_totals
from triflare.report.verdicts import VERDICTS, read_verdicts


def summarise_batch(
    table: Path,
    notices: Path,
    products: Mapping[ObservationFiles, Path],
    settings: ReportSettings,
    run: Sequence[tuple[str, Any]],
    threads: int = 1,
) -> None:
    """Write the summary beside `table`, and for the terminal `notices` and the totals."""
    results, skipped = {}, {}
    for observation, product in products.items():
        if reason := find_refusal([product]):
            skipped[observation.name] = refusal_line(observation.paths, reason)
        else:
            results[observation.name] = load_for_summary(product)
    sections = dict(run)
    paths = {observation.name: product for observation, product in products.items()}
    results, missed = add_fainter_pulses(
        results, paths, sections["classify"], sections["localise"], threads
    )
    rows = write_summary(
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
    told = [*sentences.items(), *missed.items()]
    texts = {
        notices: "".join(f"{name}: {sentence}\n" for name, sentence in told if sentence),
        notices.with_name("totals.txt"): describe_totals(rows),
    }
    for path, text in texts.items():
        with atomic_path(path) as scratch:
            scratch.write_text(text, encoding="utf-8")
