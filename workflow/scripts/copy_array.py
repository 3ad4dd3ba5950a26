"""Take the array of a real observation, to simulate with."""

from job import logged, snakemake

from triflare.core.products import save
from triflare.ingest.observation import open_observation
from triflare.ingest.settings import IngestSettings
from triflare.simulate.arrays import array_of

with logged():
    observation = open_observation([snakemake.params.path], IngestSettings())
    save(snakemake.output[0], array_of(observation.setup))
