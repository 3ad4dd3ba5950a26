"""Join the skies: the depth at each width, and the false alarms."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.special import softmax

from triflare.evaluate.depth.trial import Trial

_CASE = ["method", "mode", "gains"]
_CUTS = 0.1, 0.01, 0.001
_STEEPNESS = np.geomspace(3, 30, 12)  # of the log odds, against ln S/N
_LAPSE = 0.02  # the share of pulses that are lost however bright


def tabulate(trials: Sequence[Trial], part: str) -> pd.DataFrame:
    """Every one of the `pulses` or the `strays`, with the sky that it is in."""
    keys = [*_CASE, "content", "sky"]
    rows = [
        {key: getattr(t, key) for key in keys} | row for t in trials for row in getattr(t, part)
    ]
    return pd.DataFrame(rows, columns=None if rows else keys)


def depth_table(pulses: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for case, group in pulses.groupby([*_CASE, "width"]):
        depth, error = fit_depth(*(group[name].to_numpy() for name in ("snr", "found", "sky")))
        errors = (group.miss_deg / group.position_error_deg).dropna()
        counts = group.sky.nunique(), len(group), group.found.sum()
        rows.append((*case, depth, error, *counts, (errors <= 3).mean()))
    measures = ["depth", "depth_error", "skies", "pulses", "found", "within_3_errors"]
    return pd.DataFrame(rows, columns=[*_CASE, "width", *measures])


def fit_depth(
    snr: NDArray[np.float64], found: NDArray[np.bool_], sky: NDArray[np.int64]
) -> tuple[float, float]:
    """The S/N at which half are found, and its error; NaN if it is outside the range tried.

    The chance of a find is a logistic curve in ln S/N. Pulses in one sky share its luck, so the
    error is the larger of the posterior's and that of a jackknife over skies.
    """
    depths = np.linspace(np.log(snr.min()) - 1, np.log(snr.max()) + 1, 500)
    odds = np.exp(_STEEPNESS[:, None, None] * (np.log(snr) - depths[:, None])) / (1 - 2 * _LAPSE)
    chance = np.clip((1 - _LAPSE) * odds / (1 + odds), 1e-3, 1)
    by_sky = np.log(np.where(found, chance, 1 - chance)) @ (sky[:, None] == np.unique(sky))
    total = by_sky.sum(axis=2)
    posterior = softmax(total).sum(axis=0)
    middle = posterior @ depths
    if not snr.min() < np.exp(middle) < snr.max():
        return np.nan, np.nan
    without = [softmax(total - one).sum(axis=0) @ depths for one in np.moveaxis(by_sky, 2, 0)]
    variance = max(posterior @ (depths - middle) ** 2, (len(without) - 1) * np.var(without))
    return float(np.exp(middle)), float(np.exp(middle) * np.sqrt(variance))


def false_alarm_table(trials: Sequence[Trial]) -> pd.DataFrame:
    """Strays an observation: all, and those that state at most each number of false alarms."""
    keys, rows = [*_CASE, "content"], []
    for trial in trials:
        stated = np.array([stray.get("false_alarms", np.nan) for stray in trial.strays])
        row = {key: getattr(trial, key) for key in keys} | {"strays": len(stated)}
        if trial.method == "triflare":
            row |= {f"stated_{cut}": np.sum(stated <= cut) for cut in _CUTS}
        rows.append(row)
    groups = pd.DataFrame(rows).groupby(keys)
    return groups.mean().assign(skies=groups.size()).reset_index()


def depth_figure(depths: pd.DataFrame) -> Figure:
    modes = depths["mode"].unique()
    figure = Figure(figsize=(1 + 3 * len(modes), 4.2), layout="constrained")
    panels = figure.subplots(1, len(modes), sharex=True, sharey=True, squeeze=False)[0]
    for panel, mode in zip(panels, modes, strict=True):
        for (method, gains), group in depths[depths["mode"] == mode].groupby(["method", "gains"]):
            colour = "0.5" if method == "wsclean" else "C1" if gains == "raw" else "C0"
            style = {"color": colour, "marker": "o", "label": f"{method}, {gains}"}
            panel.errorbar(group.width, group.depth, group.depth_error, **style)
        panel.set(title=mode, xlabel="Width in steps", xscale="log")
        panel.set_xlim(depths.width.min() / 1.3, depths.width.max() * 1.3)
        panel.set_xticks(depths.width.unique(), depths.width.unique())
        panel.minorticks_off()
    panels[0].set(ylabel="Depth in thermal S/N (lower is better)", ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center")
    return figure
