"""Write the table of completeness, and a plot for each observation."""

from pathlib import Path

from job import logged, snakemake

from triflare.evaluate.recovery.outputs import summarise_recovery

with logged():
    products = dict(zip(snakemake.params.observations, map(Path, snakemake.input), strict=True))
    summarise_recovery(Path(snakemake.output.table), products, snakemake.params.run)
