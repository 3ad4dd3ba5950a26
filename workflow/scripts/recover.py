"""Measure how complete a search of one observation is."""

from job import search_stage, show_progress, snakemake

from triflare.core.products import save
from triflare.evaluate.recovery.completeness import measure_completeness
from triflare.ingest.product import StoredVisibilities


def recover() -> None:
    params = snakemake.params
    completeness = measure_completeness(
        StoredVisibilities(snakemake.input),
        params.settings,
        params.detect,
        params.classify,
        params.localise,
        params.imaging,
        seed=params.seed,
        threads=snakemake.threads,
        progress=show_progress(),
    )
    save(snakemake.output[0], completeness)


search_stage(recover)
