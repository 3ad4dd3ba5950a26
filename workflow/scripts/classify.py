"""Merge an observation's scores, find its events and label them."""

from dataclasses import replace

from job import search_stage, snakemake

from triflare.classify.labelling import classify_events
from triflare.core.products import load, save
from triflare.detect.scores import Scores, merge_scores
from triflare.ingest.product import StoredVisibilities


def classify() -> None:
    source = StoredVisibilities(snakemake.input.visibilities)
    result = classify_events(
        source,
        merge_scores([load(path, Scores) for path in snakemake.input.scores]),
        snakemake.params.settings,
        seed=snakemake.params.seed,
        threads=snakemake.threads,
    )
    save(snakemake.output[0], replace(result, description=source.description))


search_stage(classify)
