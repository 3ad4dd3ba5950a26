"""Print the table of docs/performance.md, on two cores. Name some rows to get only those.

Each row simulates its own Measurement Sets, which stay in the page cache, and times side by side
all that it compares. The largest file takes 12 GB of TMPDIR.
"""

import argparse
import os
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import runs
from peers import ducc_seconds_a_step, wsclean_seconds
from runs import CORES, command, library
from skies import observe_steps, plan_sky, write_sky

import triflare
from triflare.evaluate.depth.matching import match_pulses
from triflare.evaluate.depth.scenes import draw_scene
from triflare.evaluate.depth.settings import MODE_NAMES, DepthScene
from triflare.ingest.averaging import average_visibilities
from triflare.simulate.modes import MODES
from triflare.simulate.writers.files import write_observation

SEARCHES = {"default": (), "`--closure-only`": ("--closure-only",)}
TINY = {"n_antennas": 10, "n_channels": 4, "n_steps": 12}


def show(case, measured, goal="", bound=""):
    print(f"| {case} | {measured} | {goal} | {bound} |", flush=True)


def sized(name, tiny, **changes):
    """A mode with some changes. Its channels keep their width, unless the band is given."""
    mode, changes = MODES[name], changes | (TINY if tiny else {})
    channel_hz = mode.bandwidth_hz / mode.n_channels
    band = {"bandwidth_hz": channel_hz * changes.get("n_channels", mode.n_channels)}
    return replace(mode, **band | changes)


def shape(mode, n_hands=2):
    return f"{plan_sky(mode).setup.n_antennas} × {mode.n_channels} × {n_hands}"


def against_wsclean(name):
    def row(folder, tiny):
        settings, searched = DepthScene(**TINY) if tiny else DepthScene(), {}
        for raw in (True, False):
            scene, path = draw_scene(settings, name, 0, raw=raw), folder / f"{raw}.ms"
            write_observation(path, scene.observe())
            os.sync()
            searched[raw] = command([path], folder / "out")
        (product,) = folder.glob("out/products/*/classify.h5")
        pulses, _ = match_pulses(scene, triflare.load(product, triflare.SearchResult).candidates)
        ours, raw = searched[False], searched[True]
        case = f"`{name}`, finding {sum(each['found'] for each in pulses)} of {len(pulses)} pulses"
        measured = f"{ours.seconds:.1f} s; WSClean is not on the `PATH`"
        if shutil.which("wsclean"):
            theirs_s = wsclean_seconds(scene, len(CORES))
            measured = f"{theirs_s / ours.seconds:.1f}× WSClean: {ours.seconds:.1f} s against "
            measured += f"{theirs_s:.0f} s"
        show(case, measured, "10× or more", ours.bound)
        cost = f"{raw.seconds / ours.seconds:.2f}× calibrated: {raw.seconds:.1f} s"
        show(f"`{name}`, raw", cost, "1.3× or less", raw.bound)

    return row


def snapshots(folder, tiny):
    """What each step adds, between the first third of an observation and all of it."""
    mode = sized("mwa", tiny, n_channels=512, bandwidth_hz=30.72e6, n_steps=96, step_s=2.0)
    truth, lengths = plan_sky(mode), (mode.n_steps // 3, mode.n_steps)
    paths = [write_sky(folder / f"{n}.ms", truth, n_steps=n) for n in lengths]
    vis = observe_steps(truth, slice(0, 4))
    channels_s, subbands_s = (
        ducc_seconds_a_step(each, mode.beam_fwhm_deg, len(CORES))
        for each in (vis, average_visibilities(vis, triflare.IngestSettings()))
    )
    for (name, options), goal in zip(SEARCHES.items(), (5, 10), strict=True):
        repeats = 3 if options and not tiny else 1
        short, long = (command([p], folder / "out", *options, repeats=repeats) for p in paths)
        added = runs.Run(long.seconds - short.seconds, 0, long.stages - short.stages)
        step_s = added.seconds / (lengths[1] - lengths[0])
        measured = (
            f"{channels_s / step_s:.1f}× ducc0: {1e3 * step_s:.0f} ms against "
            f"{1e3 * channels_s:.0f} ms, or {1e3 * subbands_s:.0f} ms on triflare's sub-bands"
        )
        show(f"{shape(mode)}, each added step, {name}", measured, f"{goal}× or more", added.bound)


def in_real_time(telescope, **changes):
    def row(folder, tiny):
        mode = sized(telescope.lower(), tiny, **changes)
        path = write_sky(folder / "sky.ms", plan_sky(mode), n_hands=4, n_pulses=1)
        for name, options in SEARCHES.items():
            run = command([path], folder / "out", *options)
            case = f"{telescope}, {shape(mode, 4)}, {mode.n_steps} steps of {mode.step_s:.0f} s"
            speed = mode.n_steps * mode.step_s / run.seconds
            measured = f"{speed:.1f}× real time, {run.peak_mb / 1024:.1f} GB"
            show(f"{case}, {name}", measured, "" if options else "4× or more, 4 GB", run.bound)

    return row


def tenfold(what, few, write, memory_goal=2):
    """A row that compares the files of `write(folder, tiny, count)` for `few` and ten times it."""

    def row(folder, tiny):
        counts = (1, 2) if tiny else (few, 10 * few)
        small, large = (
            command(write(folder / str(count), tiny, count), folder / "out") for count in counts
        )
        measured = (
            f"{large.seconds / small.seconds:.1f}× the time ({large.seconds:.0f} s), "
            f"{large.peak_mb / small.peak_mb:.2f}× the memory ({large.peak_mb / 1024:.1f} GB)"
        )
        case = f"{counts[1]} {what} against {counts[0]}"
        show(case, measured, f"11×, {memory_goal}× or less", large.bound)

    return row


def narrow_sky(folder, tiny, n_steps, n_scans=1, n_pulses=0):
    """ASKAP with a sixth of its band, and 2 s steps."""
    mode = sized("askap", tiny, n_channels=16, step_s=2.0, hour_angle_h=-0.5)
    mode = replace(mode, n_steps=n_steps + tiny * mode.n_steps * n_scans, n_scans=n_scans)
    return [write_sky(folder / "sky.ms", plan_sky(mode), n_pulses=n_pulses)]


def small_skies(folder, tiny, count):
    mode = sized("vla", tiny, n_antennas=16, n_channels=8, n_steps=32)
    return [write_sky(folder / f"{n}.ms", plan_sky(mode, n)) for n in range(count)]


def batch(folder, tiny):
    """The library gets the files in a plain loop, and in a process for each core."""
    paths = small_skies(folder, tiny, 2 if tiny else 200)
    for name, options in SEARCHES.items():
        ours = command(paths, folder / "out", *options)
        loop, pool = (library(paths, images=not options, processes=n) for n in (1, len(CORES)))
        measured = (
            f"{ours.seconds:.0f} s: {ours.seconds / loop.seconds:.2f}× the library in a loop, "
            f"{ours.seconds / pool.seconds:.2f}× in a pool of processes"
        )
        show(f"{len(paths)} small files, {name}", measured, "2× or less", ours.bound)


def small(folder, tiny):
    mode = sized("vla", tiny, n_antennas=25, n_channels=12, n_steps=99, n_scans=3)
    path, repeats = write_sky(folder / "sky.ms", plan_sky(mode)), 1 if tiny else 3
    for name, options in SEARCHES.items():
        ours = command([path], folder / "out", *options, repeats=repeats)
        plain = runs.snakemake(path, folder / "out", images=not options, repeats=repeats)
        direct = library([path], images=not options, repeats=repeats)
        measured = (
            f"{ours.seconds:.1f} s; `snakemake` {plain.seconds:.1f} s, "
            f"the library {direct.seconds:.1f} s"
        )
        case = f"One small file, {shape(mode)}, {mode.n_steps} steps, {name}"
        show(case, measured, "2 s or less", ours.bound)


def cores(folder, tiny):
    mode = sized("meerkat", tiny, n_channels=512, bandwidth_hz=428e6)
    path = write_sky(folder / "sky.ms", plan_sky(mode), n_pulses=4)
    two, one = (command([path], folder / "out", cores=each) for each in (CORES, CORES[:1]))
    gains = (f"{name} {s / two.stages[name]:.1f}×" for name, s in one.stages.most_common(4))
    measured = f"{one.seconds / two.seconds:.2f}×: {two.seconds:.1f} s against {one.seconds:.1f} s"
    case = f"Two cores against one, {shape(mode)}, {mode.n_steps} steps"
    show(case, measured, "1.6× or more", ", ".join(gains))


def extract(folder, tiny):
    """Both stages are timed by their logs, in one run of `triflare extract`."""
    mode = sized("askap", tiny, n_channels=288, bandwidth_hz=288e6)
    path = write_sky(folder / "sky.ms", truth := plan_sky(mode), n_hands=4)
    position_deg = np.degrees(truth.setup.phase_centre_rad[0]) + 0.2
    for name, options in SEARCHES.items():
        run = command([path], folder / "out", "--at", *position_deg, *options, verb="extract")
        extract_s, ingest_s = run.stages["extract"], run.stages["ingest"]
        measured = (
            f"{extract_s / ingest_s:.1f}× `ingest`: {extract_s:.1f} s against {ingest_s:.1f} s"
        )
        show(f"`extract`, {shape(mode, 4)}, {name}", measured, "2× or less", run.bound)


ROWS = {
    **{name: against_wsclean(name) for name in MODE_NAMES},
    "snapshots": snapshots,
    "live-meerkat": in_real_time("MeerKAT", n_channels=4096, bandwidth_hz=856e6, n_steps=32),
    "live-mwa": in_real_time(
        "MWA", n_antennas=128, n_channels=768, bandwidth_hz=30.72e6, n_steps=40, step_s=2.0
    ),
    # A chunk holds 128 steps, and memory grows until it is full.
    "steps": tenfold("steps", 128, narrow_sky, memory_goal=1.25),
    "scans": tenfold("scans", 3, lambda folder, tiny, n: narrow_sky(folder, tiny, 16 * n, n)),
    "triggers": tenfold(
        "pulses", 6, lambda folder, tiny, n: narrow_sky(folder, tiny, 0 if tiny else 256, 1, n)
    ),
    "observations": tenfold("small files", 10, small_skies),
    "batch": batch,
    "small": small,
    "cores": cores,
    "extract": extract,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--tiny", action="store_true", help="only check that the rows run")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no row {', '.join(unknown)}; there are {', '.join(ROWS)}")
    os.sched_setaffinity(0, CORES)
    os.environ.update(OPENBLAS_NUM_THREADS="1")  # every program here runs its own threads
    print(f"| Case, on {len(CORES)} cores | Measured | Goal | Bound by |\n|---|---|---|---|")
    for name in arguments.rows or ROWS:
        with TemporaryDirectory(prefix="triflare-bench-") as scratch:
            ROWS[name](Path(scratch), arguments.tiny)
