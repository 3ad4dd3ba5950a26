"""Average an observation that is already in memory, as reading a file would."""

from dataclasses import replace

import numpy as np

from triflare.core.hands import SEARCHED_HANDS
from triflare.core.visibilities import Visibilities
from triflare.ingest.reader import RawSamples
from triflare.ingest.sample_traits import zero_chance
from triflare.ingest.selection import (
    choose_channels,
    choose_steps,
    renumber_scans,
    require_channels,
)
from triflare.ingest.settings import IngestSettings
from triflare.ingest.subbands import plan_subbands
from triflare.ingest.sums import Placement, Sums, route_channels


def average_visibilities(vis: Visibilities, settings: IngestSettings) -> Visibilities:
    """The cross hands are left out."""
    vis = select_visibilities(vis, settings)
    setup = vis.setup
    hands = tuple(hand for hand in setup.polarisations if hand in SEARCHED_HANDS)
    bands = plan_subbands(
        setup.freq_hz, setup.bandwidth_hz, setup.antenna_xyz_m, setup.dish_diameter_m, settings
    )
    averaged = replace(
        setup, freq_hz=bands.freq_hz, bandwidth_hz=bands.bandwidth_hz, polarisations=hands
    )
    sums = Sums(averaged.shape)
    n_channels, n_hands, n_steps, n_baselines = setup.shape
    routes = route_channels(
        [bands.of_channel], np.array([[*map(setup.polarisations.index, hands)]])
    )
    flags = np.zeros((n_baselines, n_channels, n_hands), bool)
    window, sign = np.zeros(n_baselines, np.int64), np.ones(n_baselines, np.float32)
    zeros_are_data = zero_chance(vis.data[0, 0][vis.weight[0, 0] > 0]) > 0
    for step in range(n_steps):
        data = np.ascontiguousarray(vis.data[:, :, step].transpose(2, 0, 1), np.complex64)
        weights = np.ascontiguousarray(vis.weight[:, :, step].transpose(2, 0, 1), np.float32)
        cell = step * n_baselines + np.arange(n_baselines)
        sums.add(
            RawSamples(data, flags, weights), Placement(cell, window, sign), routes, zeros_are_data
        )
    return Visibilities(averaged, *sums.finish(), vis.uvw_m)


def select_visibilities(vis: Visibilities, settings: IngestSettings) -> Visibilities:
    """They have one field, without a name, and their scans count from 1."""
    if not (settings.field or settings.scans or settings.mhz):
        return vis
    setup, zeros = vis.setup, np.zeros_like(vis.setup.scan)
    require_channels(setup.freq_hz, settings)
    channels = np.flatnonzero(choose_channels(setup.freq_hz, settings))
    steps = choose_steps(np.full(len(zeros), ""), zeros, setup.scan - setup.scan[0] + 1, settings)
    part = replace(
        setup.select_steps(steps),
        scan=renumber_scans(setup.scan, steps),
        freq_hz=setup.freq_hz[channels],
        bandwidth_hz=setup.bandwidth_hz[channels],
    )
    where = np.ix_(channels, np.arange(len(setup.polarisations)), steps)
    return Visibilities(part, vis.data[where], vis.weight[where], vis.uvw_m[steps])
