"""Search one sky with each variant of the image search."""

from job import logged, snakemake

from triflare.evaluate.ablation import ablate_sky
from triflare.evaluate.outputs import write_table

with logged():
    sky = snakemake.wildcards
    rows = ablate_sky(sky.kind, int(sky.sky), snakemake.params.seed)
    write_table(snakemake.output[0], rows)
