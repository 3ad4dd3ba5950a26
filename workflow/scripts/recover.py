"""Measure how complete a search of one observation is."""

from dataclasses import replace

from job import search_stage, show_progress, snakemake

from triflare.core.products import save
from triflare.evaluate.recovery.completeness import Recovery, choose_fields, measure_completeness
from triflare.ingest.product import StoredVisibilities


def recover() -> None:
    params, source = snakemake.params, StoredVisibilities(snakemake.input)
    search = params.detect, params.classify, params.localise, params.imaging
    options = {"seed": params.seed, "threads": snakemake.threads, "progress": show_progress()}
    fields, origin = [], source.origin
    for field in choose_fields(source.setup, params.settings.max_fields):
        measured = measure_completeness(source, params.settings, *search, field=field, **options)
        name = origin.field_names[origin.field[field.steps[0]]] if origin else ""
        fields.append(replace(measured, field=name))
    save(snakemake.output[0], Recovery(tuple(fields)))


search_stage(recover)
