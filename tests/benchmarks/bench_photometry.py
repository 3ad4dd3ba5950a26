"""A row's flux, its error and its V/I on small real skies. An argument gives their number."""

import sys
from dataclasses import replace

import numpy as np

import triflare
from triflare.core.visibilities import SECONDS_PER_DAY
from triflare.inject.polarised import observe_polarised
from triflare.inject.real_sky import plan_real_sky
from triflare.simulate.geometry import draw_offset
from triflare.simulate.modes import MODES

SHRUNKEN = {"n_antennas": 24, "n_channels": 16, "bandwidth_hz": 32e6, "n_steps": 72}
PULSES = ((4, 1), (9, 1), (17, 4), (26, 1), (34, 4), (53, 12), (68, 1))  # step and width
EXTRAS = ("smearing", "bandpass", "flags")


def measure(seed, name, raw, snr):
    """For each pulse: its width; its row's flux over the truth, error, and miss in V/I; the
    error that thermal noise alone gives V/I; and its number of rows."""
    rng, mode = np.random.default_rng([5, seed]), replace(MODES[name], **SHRUNKEN, n_sources=60)
    truth = plan_real_sky(rng, mode, raw=raw, extras=EXTRAS)
    offsets = [draw_offset(rng, mode.half_power_radius_deg) for _ in PULSES]
    pulses = [truth.pulse(snr, w, step, at) for (step, w), at in zip(PULSES, offsets, strict=True)]
    fractions = rng.uniform(-1, 1, len(pulses))
    polarised = [(pulse, (0, 0, v)) for pulse, v in zip(pulses, fractions, strict=True)]
    vis = observe_polarised(truth, polarised, "RL" if raw else "XY")
    rows = [row for row in triflare.search(vis).candidates if row.flux > 0]
    found, unflagged = [], np.mean(vis.weight > 0)
    for (_, width), pulse, v in zip(PULSES, pulses, fractions, strict=True):
        reach_s = max(pulse.width_s / 3, mode.step_s)
        if near := [row for row in rows if abs(row.mjd - pulse.mjd) * SECONDS_PER_DAY < reach_s]:
            peak = pulse.dynamic_spectrum(truth.setup)[1].mean(axis=(0, 1)).max()
            row, thermal = near[0], np.hypot(1, v) / (snr * unflagged**0.5)
            measured = row.flux / peak, row.flux_error / peak, row.v_fraction - v
            found.append((width, *measured, thermal, len(near)))
    table = np.reshape(found, (-1, 6))
    if raw and found:  # they have a unit of their own, so only the pulses' ratios count
        table[:, 1:3] /= np.median(table[:, 1])
    return table


def rms(values):
    return np.sqrt(np.nanmean(values**2))


if __name__ == "__main__":
    n_skies = int(sys.argv[1]) if len(sys.argv) > 1 else 18
    print("data        S/N  width  found  split  flux/truth  scatter/error  unsplit", end="")
    print("  V/I: rms  thermal  within 0.05")
    for kind, snr in (("calibrated", 50), ("raw", 50), ("calibrated", 15)):
        skies = [(seed, ("askap", "vla", "meerkat")[seed % 3]) for seed in range(n_skies)]
        table = np.vstack([measure(*sky, kind == "raw", snr) for sky in skies])
        for width in (1, 4, 12):
            _, flux, error, miss, thermal, n_rows = table[table[:, 0] == width].T
            pulls = (flux - 1) / error
            n_injected = n_skies * sum(w == width for _, w in PULSES)
            print(
                f"{kind:<11}{snr:>4}{width:>7}{len(flux):>4}/{n_injected:<3}"
                f"{np.sum(n_rows > 1):>6}{flux.mean():>12.3f}"
                f"{rms(pulls):>15.2f}{rms(pulls[n_rows == 1]):>9.2f}"
                f"{rms(miss):>10.3f}{rms(thermal):>9.3f}{np.mean(abs(miss) < 0.05):>13.0%}",
                flush=True,
            )
