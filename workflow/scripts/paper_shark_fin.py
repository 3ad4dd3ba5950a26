"""Classify each step of the Shark-Fin flares with the ATCA-trained networks."""

from job import logged, snakemake

from triflare.classify.model import Model
from triflare.core.products import load
from triflare.evaluate.outputs import write_figure, write_table
from triflare.paper import figures, tables
from triflare.paper.flare import Flares

with logged():
    table = tables.shark_fin_table(
        load(snakemake.input.flares, Flares),
        [load(path, Model) for path in snakemake.input.models],
        snakemake.params.passes,
        snakemake.params.seed,
    )
    write_table(snakemake.output.table, table)
    write_figure(snakemake.output.confidence, figures.confidence_figure(table))
    write_figure(snakemake.output.offset, figures.offset_figure(table))
