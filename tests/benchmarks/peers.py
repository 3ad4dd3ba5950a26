"""What users would run otherwise. Each makes one Stokes I image a step, and searches none."""

import subprocess
import time
from unittest.mock import patch

import numpy as np
from ducc0.fft import good_size
from ducc0.wgridder import vis2dirty

from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.evaluate.depth import wsclean

PIXELS_A_FRINGE = 2  # of the longest baseline: the coarsest grid that holds it
ACCURACY = 1e-2


def wsclean_seconds(scene, threads):
    """To clean, subtract and image each step. Only WSClean itself is timed."""
    run, seconds = subprocess.run, []

    def timed(*arguments, **options):
        start = time.perf_counter()
        run(*arguments, **options)
        seconds.append(time.perf_counter() - start)

    with patch.object(subprocess, "run", timed):
        wsclean.image_steps(scene, threads)
    return sum(seconds)


def ducc_seconds_a_step(vis, field_deg, threads):
    """The quickest step of `vis`, gridding only: reading and adding the hands are not counted."""
    longest_m = np.nanmax(np.linalg.norm(vis.uvw_m[..., :2], axis=-1))
    pixel_rad = SPEED_OF_LIGHT_M_S / vis.setup.freq_hz.max() / longest_m / PIXELS_A_FRINGE
    side = 2 * good_size(max(16, int(np.radians(field_deg) / pixel_rad / 2) + 1))
    image, seconds = np.empty((side, side), np.float32), []
    for step, uvw_m in enumerate(vis.uvw_m):
        data, weight = (
            np.ascontiguousarray(each[:, :, step].mean(axis=1).T) for each in (vis.data, vis.weight)
        )
        start = time.perf_counter()
        vis2dirty(
            uvw=uvw_m,
            freq=vis.setup.freq_hz,
            vis=data,
            wgt=weight,
            dirty=image,
            pixsize_x=pixel_rad,
            pixsize_y=pixel_rad,
            epsilon=ACCURACY,
            do_wgridding=True,
            nthreads=threads,
        )
        seconds.append(time.perf_counter() - start)
    return min(seconds)
