"""The whole command on a real sky in each observing mode, beside WSClean's procedure.

Name some modes to get only those. WSClean runs where it is on the PATH, unless the word `alone` is
given. All searches of a mode see the same sky, noise and pulses, and use all cores.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import triflare
from triflare.evaluate.depth.matching import match_pulses
from triflare.evaluate.depth.scenes import draw_scene
from triflare.evaluate.depth.settings import MODE_NAMES, DepthScene
from triflare.evaluate.depth.wsclean import search_with_wsclean
from triflare.simulate.writers.files import write_observation

CORES = len(os.sched_getaffinity(0))


def report(name, seconds, scored):
    pulses, strays = scored
    found = sum(pulse["found"] for pulse in pulses)
    print(f"  {name:<16}{seconds:7.1f} s   {found} of {len(pulses)} pulses, {len(strays)} strays")


def run_command(path, out, *options):
    start = time.perf_counter()
    command = [sys.executable, "-m", "triflare", "search", path, "--out", out, *options]
    subprocess.run(command, check=True, capture_output=True)
    seconds = time.perf_counter() - start
    (product,) = out.glob("products/*/classify.h5")
    return seconds, triflare.load(product, triflare.SearchResult).candidates


for mode in [word for word in sys.argv[1:] if word in MODE_NAMES] or MODE_NAMES:
    scene = draw_scene(DepthScene(), mode, 0, raw=False, quiet=False, seed=0)
    print(mode, flush=True)
    with tempfile.TemporaryDirectory() as name:
        path, start = Path(name, "sky.ms"), time.perf_counter()
        write_observation(path, scene.observe())
        simulation_s = time.perf_counter() - start
        for label, options in (("triflare", ()), ("--closure-only", ("--closure-only",))):
            seconds, candidates = run_command(path, Path(name, label.strip("-")), *options)
            report(label, seconds, match_pulses(scene, candidates))
    if shutil.which("wsclean") and "alone" not in sys.argv:
        start = time.perf_counter()
        scored = search_with_wsclean(scene, CORES)  # which first writes the same file again
        report("WSClean", time.perf_counter() - start - simulation_s, scored)
