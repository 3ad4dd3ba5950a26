"""The depth on calibrated files, as they are and with their antennas' phases scrambled.

Name the files; by default it takes the VLA's at 74 MHz from casadata. Pulses of one step are put
anywhere within the half-power radius, and count as a `transient` within three errors and half a
beam of the truth: the search follows the ionosphere, which has moved the file's sky but not them.
"""

import sys
from pathlib import Path

import numpy as np

import triflare
from triflare.core.geometry import field_radius_deg, offset_to_radec_deg
from triflare.evaluate.causes import beam_rad
from triflare.evaluate.depth.summary import fit_depth
from triflare.evaluate.matching import distance_deg, matches
from triflare.evaluate.public_data import VLA_BACKGROUND, background_path
from triflare.filters.noise_level import measure_noise
from triflare.inject.events import add_events
from triflare.inject.gains import apply_gains, draw_gains
from triflare.inject.transients import Transient
from triflare.simulate.geometry import draw_offset

N_SEARCHES, N_PULSES, SNRS = 10, 6, (5, 20)


def draw_pulses(rng, vis, snr_per_flux):
    """With their thermal S/N, at steps that have data."""
    setup = vis.setup
    steps = rng.choice(np.flatnonzero(snr_per_flux > snr_per_flux.max() / 2), N_PULSES, False)
    snrs = np.geomspace(*SNRS, N_PULSES + 1)[:-1] * (SNRS[1] / SNRS[0]) ** (rng.random() / N_PULSES)
    return snrs, [
        Transient(
            mjd=setup.mjd[step],
            width_s=setup.step_s[step],
            flux=snr / snr_per_flux[step],
            offset=draw_offset(rng, field_radius_deg(setup)),
        )
        for step, snr in zip(steps, snrs, strict=True)
    ]


def is_found(setup, rows, pulse):
    place = offset_to_radec_deg(pulse.offset, setup.phase_centre_rad[0])
    slack_deg = np.degrees(beam_rad(setup)) / 2
    return any(
        distance_deg(row, *place) < 3 * row.position_error_deg + slack_deg
        for row in rows
        if matches(setup, row, pulse)
    )


for path in map(Path, sys.argv[1:] or [background_path(VLA_BACKGROUND)]):
    vis = triflare.read_observation([path], triflare.IngestSettings())
    noise = measure_noise(vis)[:, :, None]
    snr_per_flux = np.sqrt(
        np.sum((vis.weight > 0) / np.where(noise, noise, np.inf) ** 2, (0, 1, 3))
    )
    for phases in ("as given", "scrambled"):
        outcomes, n_others = [], 0
        for number in range(N_SEARCHES):
            rng = np.random.default_rng(number)
            snrs, pulses = draw_pulses(rng, vis, snr_per_flux)
            data = add_events(vis, pulses)
            if phases == "scrambled":
                data = apply_gains(data, draw_gains(rng, vis.setup, delay_s=5e-9))
            rows = [row for row in triflare.search(data).candidates if row.label == "transient"]
            found = [is_found(vis.setup, rows, pulse) for pulse in pulses]
            outcomes.append((snrs, found, [number] * N_PULSES))
            n_others += len(rows) - sum(found)
        snrs, found, searches = map(np.concatenate, zip(*outcomes, strict=True))
        depth, error = fit_depth(snrs, found, searches)
        print(
            f"{path.name}, {phases}: depth {depth:.1f} ± {error:.1f}, "
            f"{found.sum()} of {len(found)} pulses, {n_others} other transients",
            flush=True,
        )
