"""The closure search against only reading the file and against snapshot imaging, side by side.

Name some tables to get only those: formats, interfaces, arrays, length, busy. Files are read from
the page cache unless a column says otherwise, and the largest takes 15 GB of TMPDIR.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from read_floor import read_only, read_with_library
from snapshot_imaging import ducc_seconds_per_step, wsclean_seconds_per_step

import triflare
from triflare.core.dispersion import dispersion_delay_s
from triflare.inject.observation import inject
from triflare.inject.settings import InjectSettings
from triflare.simulate.arrays import random_array
from triflare.simulate.model import simulate_sky
from triflare.simulate.settings import SimulateSettings

ROOT = Path(__file__).resolve().parents[2]
CORES = len(os.sched_getaffinity(0))
FIELD_DEG = 25
MWA = SimulateSettings(
    array="mwa",
    n_antennas=101,
    n_channels=512,
    n_steps=96,
    n_scans=1,
    step_s=2,
    centre_mhz=154,
    bandwidth_mhz=30,
    dec_deg=-27,
    field_radius_deg=10,
    polarisations="XX YY",
)
QUIET = InjectSettings(flagged=0, interference=(), transient_widths=())
NO_IMAGES = triflare.ImagingSettings(enabled=False)
STAGES = "ingest", "detect", "triggers", "measure", "classify"


@contextmanager
def observation(folder, sky, events=QUIET, suffix="ms"):
    big = sky.n_antennas > 128
    array = random_array(np.random.default_rng(0), sky.n_antennas, 3000, 4.4) if big else None
    path = folder / f"{sky.n_steps}.{suffix}"
    inject(simulate_sky(sky, 0, array), events, path, folder / "truth.csv")
    os.sync()
    yield path
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def best(work, repeats=3):
    """The least wall time in seconds. The first run also warms the caches."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def from_disk(path, work):
    """Wall seconds with none of the observation in the page cache."""
    for member in filter(Path.is_file, [path, *path.glob("*")]):
        with member.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return best(work, 1)


def library(path, threads=CORES, repeats=2, **detect):
    settings = triflare.DetectSettings(**detect)
    return best(
        lambda: triflare.search(path, detect=settings, imaging=NO_IMAGES, threads=threads), repeats
    )


def command(path, out, cores=CORES):
    """Wall seconds of `triflare search`, held to so many cores."""
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))]
    words = [sys.executable, "-m", "triflare", "search", path, "--out", out, "--closure-only"]
    words += ["--cores", str(cores)]
    return min(_run_afresh([*pinned, *words], out) for _ in range(2))


def snakemake(path, out):
    sheet = out.with_suffix(".tsv")
    sheet.write_text(f"path\n{path}\n")
    words = [sys.executable, "-m", "snakemake", "report", "--cores", "all", "--directory", out]
    words += ["--snakefile", ROOT / "Snakefile", "--config", f"observations={sheet}"]
    words += ["imaging={enabled: false}"]
    return min(_run_afresh(words, out, config=True) for _ in range(2))


def _run_afresh(words, out, config=False):
    shutil.rmtree(out, ignore_errors=True)
    if config:
        shutil.copytree(ROOT / "config", out / "config")
    return best(lambda: subprocess.run(words, check=True, capture_output=True), 1)


def stage_costs(out):
    """Each stage's seconds, and the peak memory of the hungriest job in MB, from the logs."""
    costs = {
        log.name.split(".")[0]: re.findall(
            r"done in (\S+) s, with at most (\S+) MB", log.read_text()
        )
        for log in out.glob("logs/**/*.log")
    }
    seconds = "  ".join(f"{name} {float(costs[name][-1][0]):.1f}" for name in (*STAGES, "report"))
    return seconds, max(float(found[-1][1]) for found in costs.values() if found)


def imaging(path, sky):
    """ducc0's seconds a step on all the channels and on our own sub-bands, and those steps."""
    with observation(path.parent, replace(sky, n_steps=3), suffix="uvh5") as few:
        full = triflare.read_observation([few], triflare.IngestSettings(subbands=sky.n_channels))
        averaged = triflare.read_observation([few], triflare.IngestSettings())
    return [ducc_seconds_per_step(vis, FIELD_DEG, CORES) for vis in (full, averaged)], full


def formats(folder):
    print("101 x 512 x 2, wall ms for each step added from 48 to 144; then ours over each")
    print("format     ours    bytes  library    ducc0 averaged  WSClean   from disk: ours  bytes")
    for suffix in ("ms", "uvfits", "uvh5"):
        times = []
        for n_steps in (48, 144):
            with observation(folder, replace(MWA, n_steps=n_steps), suffix=suffix) as path:
                floors = (best(lambda f=f: f(path, CORES)) for f in (read_only, read_with_library))
                times.append([library(path, repeats=3), *floors])
                cold = from_disk(path, lambda: library(path, repeats=1)) / n_steps
                cold_floor = from_disk(path, lambda: read_only(path, CORES)) / n_steps
                if (suffix, n_steps) == ("ms", 48):
                    gridding, vis = imaging(path, MWA)
                    wsclean = wsclean_seconds_per_step(path, vis, FIELD_DEG, CORES, folder)
        ours, raw, unpacked = np.diff(times, axis=0)[0] / 96
        others = (
            raw,
            unpacked,
            *(unpacked + np.array(gridding)),
            wsclean if suffix == "ms" else np.nan,
        )
        cells = " ".join(f"{each * 1e3:8.1f}" for each in others)
        print(f"{suffix:<8}{ours * 1e3:7.1f} {cells}{cold * 1e3:18.1f}{cold_floor * 1e3:7.1f}")
        print(" " * 15, *(f"{ours / each:8.3f}" for each in others), f"{cold / cold_floor:24.3f}")


def interfaces(folder):
    print("101 x 512 x 2, MS, 96 steps of 2 s with one flare: wall s, and times real time")
    out = folder / "out"
    with observation(folder, MWA, replace(QUIET, transient_widths=(2,))) as path:
        times = {"snakemake": snakemake(path, out), "triflare search": command(path, out)}
        print("  stages, s: {}; peak {:.0f} MB".format(*stage_costs(out)))
        times["triflare search, one core"] = command(path, out, 1)
        times |= {"library": library(path), "library, one thread": library(path, 1)}
    for name, seconds in times.items():
        print(f"  {name:<28}{seconds:6.1f}{MWA.n_steps * MWA.step_s / seconds:7.1f}")
    vla = (
        Path(os.environ.get("TRIFLARE_TEST_DATA", ROOT.parent / "shared/data")) / "vla_3DDAT.uvfits"
    )
    if vla.exists():
        print(f"  {vla.name:<28}{command(vla, out):6.1f}   peak {stage_costs(out)[1]:.0f} MB")


def arrays(folder):
    print("MS, the whole command; then the library, in wall ms a step")
    print("antennas x channels  steps  command s  x real time  peak MB  library   bytes  stages, s")
    cases = [replace(MWA, n_antennas=n) for n in (6, 27, 64)]
    cases += [
        replace(
            MWA, n_antennas=128, n_channels=768, polarisations="XX XY YX YY", step_s=0.5, n_steps=48
        ),
        replace(MWA, n_antennas=256, n_steps=32),
    ]
    for sky in cases:
        with observation(folder, sky) as path:
            seconds = command(path, folder / "out")
            stages, peak_mb = stage_costs(folder / "out")
            per_step = np.array([library(path), best(lambda: read_only(path, CORES))]) / sky.n_steps
        print(
            f"{sky.n_antennas:8} x {sky.n_channels:<9}{sky.n_steps:6}{seconds:11.1f}"
            f"{sky.n_steps * sky.step_s / seconds:13.1f}{peak_mb:9.0f}"
            f"{per_step[0] * 1e3:9.1f}{per_step[1] * 1e3:8.1f}  {stages}"
        )


def length(folder):
    print("128 x 64 x 2, MS, the whole command: steps, wall s, peak MB, and wall s on one core")
    for n_steps in (96, 960):
        with observation(
            folder, replace(MWA, n_antennas=128, n_channels=64, n_steps=n_steps)
        ) as path:
            seconds = command(path, folder / "out")
            stages, peak_mb = stage_costs(folder / "out")
            on_one_core = command(path, folder / "out", 1)
        print(f"{n_steps:6}{seconds:8.1f}{peak_mb:8.0f}{on_one_core:8.1f}  {stages}")


def busy(folder):
    print("101 x 128 x 2, MS, 192 steps: rows, the command's wall s, the library's, and its ratio")
    sky, kinds = replace(MWA, n_channels=128, n_steps=192), ("narrowband_near", "broadband_near")
    cases = {
        "quiet": QUIET,
        "10% flagged": replace(QUIET, flagged=0.1),
        "a burst every 6 steps": replace(QUIET, interference=kinds * 16, interference_flux=5),
    }
    quiet = None
    for name, events in cases.items():
        with observation(folder, sky, events) as path:
            whole, seconds = command(path, folder / "out"), library(path)
            rows = len((folder / "out/candidates.csv").read_text().splitlines()) - 1
            quiet = quiet or seconds
            print(f"  {name:<26}{rows:4}{whole:7.1f}{seconds:7.1f}{seconds / quiet:7.2f}")
            if events is QUIET:
                sweep = dispersion_delay_s(simulate_sky(sky).setup, 1)[0] / sky.step_s
                seconds = library(path, dm_max=12 / sweep)
                print(f"  {'12 dispersion trials':<37}{seconds:7.1f}{seconds / quiet:7.2f}")


if __name__ == "__main__":
    print(f"On {CORES} cores")
    for table in (formats, interfaces, arrays, length, busy):
        if table.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                table(Path(scratch))
