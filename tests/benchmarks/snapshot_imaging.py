"""What users would do otherwise: one dirty image a step and polarisation."""

import shutil
import subprocess
import time

import numpy as np
from ducc0.fft import good_size
from ducc0.wgridder import vis2dirty

from triflare.core.visibilities import SPEED_OF_LIGHT_M_S

PIXELS_PER_BEAM = 2.5
ACCURACY = 1e-2


def image_grid(vis, field_deg):
    """The side in pixels, and the pixel in radians."""
    longest_m = np.nanmax(np.linalg.norm(vis.uvw_m[0, :, :2], axis=1))
    pixel_rad = SPEED_OF_LIGHT_M_S / vis.setup.freq_hz.max() / longest_m / PIXELS_PER_BEAM
    return 2 * good_size(int(np.radians(field_deg) / pixel_rad / 2) + 1), pixel_rad


def ducc_seconds_per_step(vis, field_deg, threads):
    """The best step of `vis`, gridding only: arranging the arrays is not counted."""
    side, pixel_rad = image_grid(vis, field_deg)
    image, times = np.empty((side, side), np.float32), []
    for step in range(len(vis.setup.mjd)):
        seconds = 0
        for hand in range(len(vis.setup.polarisations)):
            data, weight = (
                np.ascontiguousarray(x[:, hand, step].T) for x in (vis.data, vis.weight)
            )
            start = time.perf_counter()
            vis2dirty(
                uvw=np.nan_to_num(vis.uvw_m[step]),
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
            seconds += time.perf_counter() - start
        times.append(seconds)
    return min(times)


def wsclean_seconds_per_step(path, vis, field_deg, threads, folder):
    """The time that each further step adds; NaN without WSClean."""
    if not shutil.which("wsclean"):
        return np.nan
    side, pixel_rad = image_grid(vis, field_deg)
    hands = ",".join(vis.setup.polarisations)
    options = (
        f"-size {side} {side} -scale {np.degrees(pixel_rad)} -pol {hands} "
        f"-niter 0 -weight natural -use-wgridder -wgridder-accuracy {ACCURACY} -j {threads} "
        "-no-update-model-required -data-column DATA -temp-dir . -quiet"
    )
    times = []
    for n_steps in (2, 8):
        words = f"wsclean {options} -interval 0 {n_steps} -intervals-out {n_steps}".split()
        start = time.perf_counter()
        subprocess.run(["env", "OPENBLAS_NUM_THREADS=1", *words, path], cwd=folder, check=True)
        times.append(time.perf_counter() - start)
    return (times[1] - times[0]) / 6
