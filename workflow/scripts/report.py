"""Write the table of candidates and the report of the whole batch."""

from pathlib import Path

from job import logged, snakemake

from triflare.report.batch import summarise_batch

with logged():
    params, output = snakemake.params, snakemake.output
    products = dict(zip(params.observations, map(Path, snakemake.input), strict=True))
    table, notices = Path(output.table), Path(output.notices)
    summarise_batch(table, notices, products, params.settings, params.run, snakemake.threads)
