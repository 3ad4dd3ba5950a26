"""Search a share of the training scenes, and label what is found."""

from pathlib import Path

from job import logged, show_progress, snakemake

from triflare.core.device import require_torch
from triflare.core.products import save
from triflare.ingest.product import stored_temporarily
from triflare.simulate.arrays import Array, load_array
from triflare.train.backgrounds import Background, read_background
from triflare.train.examples import make_examples

with logged():
    require_torch("retrain")  # said now, and not after all the scenes are searched
    params = snakemake.params
    own: Array | Background | None = load_array(params.array) if params.array else None
    if params.background:
        with stored_temporarily([Path(params.background)], params.ingest) as source:
            own = read_background(source)
    scenes = range(int(snakemake.wildcards.part), params.scenes, params.n_parts)
    save(snakemake.output[0], make_examples(scenes, params.seed, own, show_progress()))
