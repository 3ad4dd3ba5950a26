"""Measure how complete a search of one observation is."""

from pathlib import Path

from job import logged, show_progress, snakemake

from triflare.core.products import save
from triflare.evaluate.recovery.completeness import measure_completeness
from triflare.ingest.product import StoredVisibilities
from triflare.planning.refusals import find_refusal, write_refusal

with logged():
    if reason := find_refusal(snakemake.input):
        write_refusal(Path(snakemake.output[0]), reason)
    else:
        completeness = measure_completeness(
            StoredVisibilities(snakemake.input),
            snakemake.params.settings,
            snakemake.params.detect,
            snakemake.params.classify,
            seed=snakemake.params.seed,
            threads=snakemake.threads,
            progress=show_progress(),
        )
        save(snakemake.output[0], completeness)
