"""Write the light curve, the dynamic spectrum and the picture of the whole batch."""

from pathlib import Path

from job import logged, snakemake

from triflare.extract.outputs import summarise_extraction

with logged():
    params, folder = snakemake.params, Path(snakemake.output.table).parent
    summarise_extraction(
        folder, params.observations, [*map(Path, snakemake.input)], params.settings
    )
