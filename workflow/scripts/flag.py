"""Find the bad antennas, steps and sub-bands in one part of an observation."""

from job import search_stage, snakemake

from triflare.core.products import save
from triflare.ingest.product import StoredVisibilities
from triflare.pipeline import Pipeline


def flag() -> None:
    pipeline = Pipeline(StoredVisibilities(snakemake.input), snakemake.threads)
    part, n_parts = int(snakemake.wildcards.part), int(snakemake.wildcards.n_parts)
    save(snakemake.output[0], pipeline.flag(part, n_parts))


search_stage(flag)
