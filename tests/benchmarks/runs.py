"""Time a search through the command, Snakemake or the library, each in a new process."""

import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

import triflare

ROOT = Path(__file__).resolve().parents[2]
CORES = sorted(os.sched_getaffinity(0))[:2]
KERNELS = Path(os.getenv("NUMBA_CACHE_DIR") or Path(triflare.__file__).parent)
LIBRARY = """
import sys, triflare
from multiprocessing import get_context
processes, threads, images = map(int, sys.argv[1:4])
def search(path):
    triflare.search(path, threads=threads, imaging=triflare.ImagingSettings(enabled=bool(images)))
if processes == 1:
    list(map(search, sys.argv[4:]))
else:
    with get_context("fork").Pool(processes) as pool:
        pool.map(search, sys.argv[4:], chunksize=1)
"""


@dataclass
class Run:
    seconds: float
    peak_mb: float  # of all its processes together
    stages: Counter = field(default_factory=Counter)  # seconds by name, summed over their jobs

    @property
    def bound(self):
        """The two longest stages, of which start-up is what no job's log counts."""
        stages = self.stages + Counter({"start-up": self.seconds - self.stages.total()})
        return ", ".join(f"{name} {s / stages.total():.0%}" for name, s in stages.most_common(2))


def command(paths, out, *options, verb="search", cores=CORES, repeats=1):
    """The best of so many runs, each into an empty folder."""
    words = ["-m", "triflare", verb, *paths, "--out", out, "--cores", len(cores), *options]
    return _best(words, cores, repeats, out)


def snakemake(path, out, *, images, repeats=1):
    sheet = out.with_suffix(".tsv")
    sheet.write_text(f"path\n{path}\n")
    words = ["-m", "snakemake", "report", "--cores", len(CORES), "--directory", out.parent]
    words += ["--snakefile", ROOT / "Snakefile", "--configfile", ROOT / "config/config.yaml"]
    words += ["--config", f"observations={sheet}", f"results={out}"]
    return _best([*words, f"imaging={{enabled: {images}}}"], CORES, repeats, out)


def library(paths, *, images, processes=1, repeats=1):
    """`triflare.search` on each path, in so many processes, which share the cores."""
    threads = len(CORES) // processes
    return _best(["-c", LIBRARY, processes, threads, int(images), *paths], CORES, repeats)


def _best(words, cores, repeats, out=None):
    """A run that had to compile a kernel does not count."""
    runs = []
    while len(runs) < repeats:
        if out and out.exists():
            shutil.rmtree(out)
        began = time.time()
        run = _run(words, cores, out)
        if all(path.stat().st_mtime < began for path in KERNELS.rglob("*.nbi")):
            runs.append(run)
    return min(runs, key=lambda run: run.seconds)


def _run(words, cores, out):
    words = ["taskset", "-c", ",".join(map(str, cores)), sys.executable, *map(str, words)]
    peaks_mb, done, start = [0], threading.Event(), time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        threading.Thread(target=_watch_memory, args=(process.pid, peaks_mb, done)).start()
        try:
            output = process.communicate()[0]
        finally:
            done.set()
    seconds, stages = time.perf_counter() - start, Counter()
    if process.returncode:
        sys.exit(output.decode())
    for log in out.glob("logs/**/*.log") if out else ():
        job_s, job_mb = re.findall(r"done in (\S+) s, with at most (\S+) MB", log.read_text())[-1]
        is_summary = log.parent.name == "logs"
        stages["report" if is_summary else log.name.partition(".")[0]] += float(job_s)
        peaks_mb.append(float(job_mb))  # which may fall between two looks
    return Run(seconds, max(peaks_mb), stages)


def _watch_memory(pid, peaks_mb, done):
    while not done.wait(0.25):
        with suppress(psutil.Error):
            family = [root := psutil.Process(pid), *root.children(recursive=True)]
            peaks_mb.append(sum(each.memory_info().rss for each in family) / 2**20)
