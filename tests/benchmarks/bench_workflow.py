"""What the workflow adds to a search: planning a large batch, starting jobs, drawing pictures."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from triflare.inject.observation import inject
from triflare.inject.settings import InjectSettings
from triflare.simulate.model import simulate_sky
from triflare.simulate.settings import SimulateSettings

BATCH = 1000
PULSES = 12


def search(folder, *words):
    """The wall time of one `triflare search`, in seconds."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "triflare", "search", "--out", "out", *words]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def fresh_search(folder, *words):
    """The best of three, each from an empty results folder."""
    times = []
    for _ in range(3):
        shutil.rmtree(folder / "out", ignore_errors=True)
        times.append(search(folder, *words))
    return min(times)


def main(folder):
    sky = simulate_sky(SimulateSettings(n_channels=8, n_scans=1))
    for name, count in (("quiet.ms", 0), ("pulses.ms", PULSES)):
        events = InjectSettings(transient_widths=(1.0,) * count, transient_flux=1, interference=())
        inject(sky, events, folder / name, folder / "truth.csv")
    for index in range(BATCH):
        shutil.copytree(folder / "quiet.ms", folder / f"{index}.ms", copy_function=os.link)
    (folder / "batch.tsv").write_text("path\n" + "".join(f"{n}.ms\n" for n in range(BATCH)))

    times = {"No candidate": fresh_search(folder, "quiet.ms")}
    times["The same again, with nothing to do"] = search(folder, "quiet.ms")
    busy = fresh_search(folder, "pulses.ms")
    times[f"{len(list(folder.glob('out/*/*.png')))} candidates, placed and pictured"] = busy
    times[f"Planning {BATCH} observations"] = search(folder, "--sheet", "batch.tsv", "--", "-n")
    print(f"{'triflare search: 27 antennas, 240 steps, 8 channels':<56}wall s  ratio")
    for case, seconds in times.items():
        print(f"{case:<56}{seconds:6.1f}  {seconds / times['No candidate']:5.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
