"""Search one calibrated sky with WSClean."""

from job import logged, snakemake

from triflare.evaluate.depth.scenes import draw_scene
from triflare.evaluate.depth.trial import Trial
from triflare.evaluate.depth.wsclean import search_with_wsclean

with logged():
    mode, sky = snakemake.wildcards.mode, int(snakemake.wildcards.sky)
    scene = draw_scene(snakemake.params.scene, mode, sky, raw=False, seed=snakemake.params.seed)
    scored = search_with_wsclean(scene, snakemake.threads)
    Trial("wsclean", mode, "calibrated", "pulses", sky, *scored).save(snakemake.output[0])
