"""Write the table of candidates and the report of the whole batch."""

from pathlib import Path

from job import logged, snakemake

from triflare.planning.refusals import find_refusal, refusal_line
from triflare.report.provenance import describe_run
from triflare.report.summary import load_for_summary, write_summary

with logged():
    results, skipped = {}, {}
    for observation, product in zip(snakemake.params.observations, snakemake.input, strict=True):
        if reason := find_refusal([product]):
            skipped[observation.name] = refusal_line(observation.paths, reason)
        else:
            results[observation.name] = load_for_summary(product)
    write_summary(
        Path(snakemake.output.table).parent,
        results,
        snakemake.params.settings,
        skipped=skipped,
        provenance=describe_run(dict(snakemake.params.run)),
        threads=snakemake.threads,
    )
