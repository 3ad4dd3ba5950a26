"""Read the static skies back, and make one data set's segments from them."""

from pathlib import Path

from job import logged, show_progress, snakemake

from triflare.core.products import save
from triflare.paper.segments import make_segments, read_skies

with logged():
    segments, truth = make_segments(
        read_skies(Path(snakemake.input[0])),
        snakemake.params.settings,
        int(snakemake.wildcards.snr),
        snakemake.params.seed,
        show_progress(),
    )
    save(snakemake.output.segments, segments)
    save(snakemake.output.truth, truth)
