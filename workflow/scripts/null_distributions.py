"""Check the fitted null distributions of the closure statistics against Gaussian noise."""

from job import logged, snakemake

from triflare.evaluate.null_distributions import null_figure, null_table
from triflare.evaluate.outputs import write_figure, write_table

with logged():
    table = null_table(snakemake.params.size, snakemake.params.seed)
    write_table(snakemake.output.table, table)
    write_figure(snakemake.output.figure, null_figure(table))
