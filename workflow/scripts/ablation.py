"""Join the skies of the ablation."""

import pandas as pd
from job import logged, snakemake

from triflare.evaluate.ablation import ablation_table
from triflare.evaluate.outputs import write_table

with logged():
    write_table(snakemake.output[0], ablation_table(pd.concat(map(pd.read_csv, snakemake.input))))
