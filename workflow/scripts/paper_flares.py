"""Add the Shark-Fin flare to a background at each position, and keep its closure products."""

import numpy as np
from job import logged, snakemake

from triflare.core.products import load, save
from triflare.core.visibilities import Visibilities
from triflare.paper.flare import observe_flares

with logged():
    params = snakemake.params
    background = load(snakemake.input[0], Visibilities)
    offsets_deg = np.linspace(0, params.max_offset_deg, params.n_positions)
    save(snakemake.output[0], observe_flares(params.name, background, offsets_deg, params.closure))
