"""One picture of an extraction: light curves, dynamic spectra and any folded profile."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from numpy.typing import NDArray

from triflare.core.sexagesimal import dec_parts, ra_parts
from triflare.core.visibilities import SECONDS_PER_DAY
from triflare.extract.folding import Folded
from triflare.extract.spectrum import DynamicSpectrum
from triflare.extract.stokes import STOKES, Fluxes
from triflare.report.names import utc_text
from triflare.report.picture import STYLE
from triflare.report.table import printable

_COLOURS = {"I": "0.1", "Q": "#009e73", "U": "#e69f00", "V": "#0072b2"}
_MOST_OBSERVATIONS = 3
_COLUMNS, _ROWS = 500, 128  # of a drawn spectrum, at most
_CLIPPED = 0.999  # the quantile of its cells at which the colours end


def draw_extraction(
    path: Path,
    spectra: Mapping[str, DynamicSpectrum],
    curves: Mapping[str, Fluxes],
    dm: float,
    folded: Folded | None,
) -> None:
    """Of many observations, those with the most significant steps are shown."""
    peaks = {
        name: np.nan_to_num(flux / error)[:, 0].max() for name, (flux, error) in curves.items()
    }
    best = sorted(peaks, key=lambda name: -peaks[name])[:_MOST_OBSERVATIONS]
    shown, first = [name for name in spectra if name in best], next(iter(spectra.values()))
    title = f"{':'.join(ra_parts(first.ra_deg, 2))} {':'.join(dec_parts(first.dec_deg, 1))}"
    title += f", dedispersed at DM {dm:g}" * bool(dm)
    title += f"; the {len(shown)} brightest of {len(spectra)} observations" * (shown != [*spectra])
    heights = [2 + 1.7 * len(_mapped(curves[name])) for name in shown] + [2.4] * bool(folded)
    with style.context(["default", STYLE]):
        figure = Figure(figsize=(10, sum(heights) + 0.4), dpi=100, layout="constrained")
        figure.suptitle(title, x=0.01, ha="left", weight="bold")
        panels = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        for panel, name in zip(panels, shown, strict=False):
            _draw_observation(panel, name, spectra[name], curves[name], dm)
        if folded:
            axes = panels[-1].subplots()
            twice = Fluxes(*np.tile(folded.profile, (1, 2, 1)))
            _draw_curves(axes, np.append(folded.bin_phase, folded.bin_phase + 1), twice, first)
            axes.set(
                title=f"Folded at {folded.period_s:.10g} s", xlabel="phase (turns), shown twice"
            )
        figure.savefig(path, format="png")


def _mapped(curve: Fluxes) -> str:
    """The Stokes parameters whose dynamic spectra are drawn."""
    return "IV" if np.isfinite(curve.flux[:, STOKES.index("V")]).any() else "I"


def _draw_observation(
    panel: SubFigure, name: str, spectrum: DynamicSpectrum, curve: Fluxes, dm: float
) -> None:
    setup, mapped = spectrum.setup, _mapped(curve)
    top, *below = panel.subplots(1 + len(mapped), sharex=True)
    time_s = (setup.mjd - setup.mjd[0]) * SECONDS_PER_DAY
    breaks = [scan.start for scan in setup.scans[1:]]
    broken = Fluxes(*np.insert(curve, breaks, np.nan, axis=1))
    _draw_curves(top, np.insert(time_s, breaks, np.nan), broken, spectrum)
    top.set_title(printable(name))
    edges_s, edges_hz, cells = _average(spectrum, time_s, dm)
    for axes, stokes in zip(below, mapped, strict=True):
        values = cells[:, STOKES.index(stokes)].T
        sizes = abs(values[np.isfinite(values)])
        end = np.quantile(sizes, _CLIPPED) if len(sizes) else 1
        mesh = axes.pcolormesh(edges_s, edges_hz / 1e6, values, cmap="RdBu_r", vmin=-end, vmax=end)
        axes.set(ylabel="frequency (MHz)", facecolor="0.75")
        panel.colorbar(mesh, ax=axes, label=f"{stokes} ({_unit(spectrum)})", pad=0.01, aspect=12)
    below[-1].set_xlabel(f"time (s) from {utc_text(setup.mjd[0])} UTC; grey has no data")


def _draw_curves(axes: Axes, x: NDArray, curve: Fluxes, spectrum: DynamicSpectrum) -> None:
    axes.axhline(0, color="0.8", linewidth=0.8)
    for stokes, flux, error in zip(STOKES, curve.flux.T, curve.error.T, strict=True):
        if np.isfinite(flux).any():
            look: dict[str, Any] = {
                "color": _COLOURS[stokes],
                "zorder": 3 - STOKES.index(stokes) / 10,
            }
            axes.plot(x, flux, ".-", linewidth=0.8, markersize=3, label=stokes, **look)
            axes.fill_between(x, flux - error, flux + error, alpha=0.2, linewidth=0, **look)
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, title="±1σ")
    axes.set_ylabel(f"flux ({_unit(spectrum)})")


def _average(
    spectrum: DynamicSpectrum, time_s: NDArray, dm: float
) -> tuple[NDArray, NDArray, NDArray]:
    """The edges of even cells in time and frequency, and their (time, Stokes, frequency) flux."""
    setup = spectrum.setup
    edges_s, column = _divide(time_s, float(np.median(setup.step_s)), _COLUMNS)
    spacing_hz = np.diff(setup.freq_hz) if len(setup.freq_hz) > 1 else setup.bandwidth_hz
    edges_hz, row = _divide(setup.freq_hz, float(np.median(spacing_hz)), _ROWS)
    rows, starts = np.unique(row, return_index=True)
    sums = np.zeros((2, len(edges_s) - 1, len(STOKES), len(rows)))
    for steps, fluxes in spectrum.pieces(dm):
        by_step = np.add.reduceat(fluxes.sums(), starts, axis=3)
        np.add.at(sums.swapaxes(0, 1), column[steps], by_step.swapaxes(0, 1))
    cells = np.full((*sums.shape[1:3], len(edges_hz) - 1), np.nan)
    cells[..., rows] = Fluxes.from_sums(sums).flux
    return edges_s, edges_hz, cells


def _divide(values: NDArray, spacing: float, most: int) -> tuple[NDArray, NDArray[np.intp]]:
    """The edges of cells of whole spacings, and the cell of each of the ascending values."""
    width, start = spacing * np.ceil((np.ptp(values) / spacing + 1) / most), values[0] - spacing / 2
    cell = ((values - start) // width).astype(np.intp)
    return start + width * np.arange(cell[-1] + 2), cell


def _unit(spectrum: DynamicSpectrum) -> str:
    return spectrum.flux_unit or "file's unit"
