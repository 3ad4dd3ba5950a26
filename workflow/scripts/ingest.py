"""Read one part of an observation and average it to sub-bands."""

from pathlib import Path

from job import search_stage, show_progress, snakemake

from triflare.ingest.product import ingest
from triflare.planning.jobs import unchanged


def ingest_part() -> None:
    with unchanged(snakemake.params.fingerprints):
        ingest(
            [Path(path) for path in snakemake.params.paths],
            Path(snakemake.output[0]),
            snakemake.params.settings,
            part=int(snakemake.wildcards.part),
            n_parts=int(snakemake.wildcards.n_parts),
            threads=snakemake.threads,
            progress=show_progress(),
        )


search_stage(ingest_part)
