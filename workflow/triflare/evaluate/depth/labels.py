"""Whether clear pulses are labelled `transient` on real skies, and interference and faults not."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle
from zlib import crc32

import numpy as np
import pandas as pd

from triflare.core.candidates import SearchResult
from triflare.core.errors import InputError
from triflare.core.visibilities import Visibilities
from triflare.evaluate.causes import find_causes
from triflare.evaluate.depth.scenes import shrink_mode
from triflare.evaluate.depth.settings import DepthScene
from triflare.inject.backdrop import Backdrop
from triflare.inject.events import Event
from triflare.inject.interference import log_uniform
from triflare.inject.kinds import KINDS, draw_event
from triflare.inject.real_sky import plan_real_sky
from triflare.simulate.modes import DAY_RA_DEG

PULSE_KINDS = "pulse", "narrow_burst", "drifting_burst"
_BRIEF = [name for name, kind in KINDS.items() if kind.label == "rfi" and not kind.lasts]
_LASTING = [name for name, kind in KINDS.items() if kind.lasts]
_PERIOD_STEPS = 6  # in each, interference or a fault comes first, and then pulses
_N_PULSES, _PULSE_WIDTHS, _PULSE_SNRS = 48, (1, 4), (9.0, 100.0)
_OTHER_SNRS = 20.0, 3000.0
_CLEAR = 1.5  # times the depth
_BEYOND_CHANCE = 0.01  # false alarms; a row that states more is not blamed on anything


def label_sky(
    settings: DepthScene,
    mode: str,
    gains: str,
    sky: int,
    search: Callable[[Visibilities], SearchResult],
    seed: int = 0,
) -> pd.DataFrame:
    """A row for each event put into one sky, with how many `transient` rows it gave, and one of
    the kind `stray` for each such row that comes from none of them."""
    rng = np.random.default_rng([seed, crc32(f"labels {mode} {gains}".encode()), sky])
    by_day = replace(shrink_mode(settings, mode), ra_deg=DAY_RA_DEG)
    truth = plan_real_sky(rng, by_day, raw=gains == "raw", extras=settings.extras)
    cast = _draw_events(rng, truth.backdrop)
    events = [event for event, _, _ in cast]
    rows = [row for row in search(truth.observe(events)).candidates if row.label == "transient"]
    causes = find_causes(truth.backdrop, events, rows, raw=gains == "raw")

    def count(event: Event | None) -> int:
        cut = np.inf if event and event.kind in PULSE_KINDS else _BEYOND_CHANCE
        pairs = zip(rows, causes, strict=True)
        return sum(cause is event and row.false_alarms < cut for row, cause in pairs)

    outcomes = [(event.kind, width, snr, count(event)) for event, width, snr in cast]
    outcomes += [("stray", 0, np.nan, 1)] * count(None)
    table = pd.DataFrame(outcomes, columns=["kind", "width", "snr", "transients"])
    return pd.concat(
        [pd.DataFrame({"mode": mode, "gains": gains, "sky": sky}, table.index), table], axis=1
    )


def label_table(skies: Sequence[pd.DataFrame], depths: pd.DataFrame) -> pd.DataFrame:
    """The share that is right: of pulses above 1.5 times the depth at their width, those that are
    `transient`; of interference and faults, those that are not. A stray counts as a wrong one."""
    keys = ["mode", "gains", "width"]
    own = depths.loc[depths.method == "triflare", [*keys, "depth"]]
    events = pd.concat(skies).merge(own, "left", keys)
    is_pulse = events.kind.isin(PULSE_KINDS)
    events = events.assign(
        group=np.where(is_pulse, "pulses", "interference and faults"),
        right=(events.transients > 0) == is_pulse,
        split=is_pulse & (events.transients > 1),
    )[~is_pulse | (events.snr > _CLEAR * events.depth)]
    views = (
        events.assign(mode="all", kind="all"),
        events.assign(kind="all"),
        events.assign(mode="all"),
    )
    groups = pd.concat(views).groupby(["group", "mode", "kind"])
    return groups.agg(
        events=("right", "size"), share_right=("right", "mean"), listed_twice=("split", "sum")
    ).reset_index()


def _draw_events(rng: np.random.Generator, backdrop: Backdrop) -> list[tuple[Event, int, float]]:
    """Each with its width in steps and its thermal S/N. Half of the skies have a lasting one."""
    firsts = range(0, len(backdrop.setup.mjd) - _PERIOD_STEPS + 1, _PERIOD_STEPS)
    cues = [(str(rng.choice(_LASTING)), 0, 1, np.nan)] * int(rng.random() < 0.5)
    for first, kind in zip(firsts, cycle(rng.permutation(_BRIEF).tolist())):
        cues.append((kind, first + 1, int(rng.integers(1, 3)), log_uniform(rng, *_OTHER_SNRS)))
    for index in range(_N_PULSES):
        kind, width = rng.choice(PULSE_KINDS, p=[0.5, 0.4, 0.1]), _PULSE_WIDTHS[index % 2]
        step = firsts[rng.integers(len(firsts))] + 4
        cues.append((str(kind), step, width, log_uniform(rng, *_PULSE_SNRS)))
    cast = []
    for kind, step, width, snr in cues:
        try:
            event = draw_event(rng, kind, backdrop, step=step, width=width, snr=snr)
        except InputError:  # the Sun is too low
            continue
        cast.append((event, width, snr))
    return cast
