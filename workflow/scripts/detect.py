"""Score every trial of one part of an observation."""

from job import search_stage, show_progress, snakemake

from triflare.core.products import save
from triflare.detect.scoring import score_trials
from triflare.ingest.product import StoredVisibilities


def detect() -> None:
    scores = score_trials(
        StoredVisibilities(snakemake.input),
        snakemake.params.settings,
        part=int(snakemake.wildcards.part),
        n_parts=int(snakemake.wildcards.n_parts),
        threads=snakemake.threads,
        progress=show_progress(),
    )
    save(snakemake.output[0], scores)


search_stage(detect)
