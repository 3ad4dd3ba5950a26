"""An imaging search with WSClean: clean, subtract, image each step, and filter the pixels."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from astropy.io import fits
from numpy.typing import NDArray
from scipy import fft, ndimage, stats

from triflare.evaluate.depth.matching import Rows, describe_pulses
from triflare.evaluate.depth.scenes import Scene
from triflare.simulate.writers.files import write_observation

_SIGMAS = 7.0
_PIXEL_FRINGES, _MOST_PIXELS = 0.5, 2048  # of the longest baseline; across the cleaned image
_CLEANED_FWHM, _SEARCHED_FWHM = 2.4, 1.1  # across each image, in primary beams
_CLEAN = (
    "-weight briggs 0 -wgridder-accuracy 1e-3 -niter 50000 -mgain 0.85 -auto-mask 6 "
    "-auto-threshold 1 -nmiter 6 -channels-out 4 -join-channels -fit-spectral-pol 2"
)
_SNAPSHOTS = (
    "-weight natural -wgridder-accuracy 1e-2 -subtract-model -no-reorder -no-dirty "
    "-no-update-model-required"
)


def search_with_wsclean(scene: Scene, threads: int = 1) -> tuple[Rows, Rows]:
    """A row for each pulse, and one for each island above the cut that is beside no pulse."""
    pixel, cube = _choose_pixel(scene), image_steps(scene, threads)
    n_steps, side, _ = cube.shape
    where = np.rint(side // 2 + scene.offsets[:, ::-1] * (1, -1) / pixel).astype(int)  # row, column
    peaks, highest = np.zeros(len(where)), np.zeros((side, side), np.float32)
    for width in {pulse.width for pulse in scene.pulses}:
        for step, template in enumerate(_templates(n_steps, width)):
            image = np.tensordot(template, cube, 1)
            image /= stats.median_abs_deviation(image[::4, ::4], axis=None, scale="normal")
            np.maximum(highest, image, out=highest)
            for index, (pulse, (row, column)) in enumerate(zip(scene.pulses, where, strict=True)):
                if abs(step - pulse.step) <= pulse.width / 2 + 1:
                    peaks[index] = max(
                        peaks[index], image[row - 1 : row + 2, column - 1 : column + 2].max()
                    )
    found = describe_pulses(scene, (peaks >= _SIGMAS).tolist())
    for entry, peak in zip(found, peaks, strict=True):
        entry["significance"] = peak
    islands, n_islands = ndimage.label(highest >= _SIGMAS)
    strays = []
    for top in (
        ndimage.maximum_position(highest, islands, range(1, n_islands + 1)) if n_islands else ()
    ):
        beams = np.linalg.norm(where - top, axis=1).min() * pixel / scene.beam_rad
        north, east = (np.array(top) - side // 2) * (1, -1) * pixel
        if beams > 2:
            strays.append(
                {
                    "significance": float(highest[top]),
                    "east": east,
                    "north": north,
                    "beams_from_a_pulse": beams,
                }
            )
    return found, strays


def _choose_pixel(scene: Scene) -> float:
    """In radians. A wide field gives up its longest baselines, which would cost the most time."""
    across = _CLEANED_FWHM * np.radians(scene.truth.mode.beam_fwhm_deg)
    return float(max(_PIXEL_FRINGES / scene.baselines.max(), 1.001 * across / _MOST_PIXELS))


def image_steps(scene: Scene, threads: int) -> NDArray[np.float32]:
    """(step, north, west) images of what the cleaned model leaves."""
    pixel = _choose_pixel(scene)
    n_steps, fwhm = scene.truth.mode.n_steps, np.radians(scene.truth.mode.beam_fwhm_deg)
    with TemporaryDirectory(prefix="triflare-wsclean-") as folder:
        write_observation(Path(folder) / "sky.ms", scene.observe())
        for name, across, options in (
            ("deep", _CLEANED_FWHM, _CLEAN),
            ("step", _SEARCHED_FWHM, f"{_SNAPSHOTS} -intervals-out {n_steps}"),
        ):
            side = 4 * fft.next_fast_len(int(across * fwhm / pixel / 4) + 1, real=True)
            common = f"-j {threads} -size {side} {side} -scale {np.degrees(pixel)}deg -name {name}"
            words = f"wsclean -quiet {common} -use-wgridder -pol I {options} sky.ms".split()
            subprocess.run(words, cwd=folder, check=True)
        paths = sorted(Path(folder).glob("step-t*-image.fits"))
        return np.array([fits.getdata(path, memmap=False)[0, 0] for path in paths], np.float32)


def _templates(n_steps: int, width: int) -> NDArray[np.float32]:
    """(centre, step) pulses less their means, so that what is steady cancels."""
    lags = np.subtract.outer(np.arange(n_steps), np.arange(n_steps))
    shapes = (lags == 0) * 1.0 if width == 1 else 0.5 ** (2 * lags / width) ** 2
    return (shapes - shapes.mean(axis=1, keepdims=True)).astype(np.float32)
