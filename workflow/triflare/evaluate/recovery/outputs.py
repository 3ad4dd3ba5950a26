"""The table and the plots of completeness."""

import csv
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, style
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure, SubFigure
from numpy.typing import NDArray

from triflare.config.samples import ObservationFiles
from triflare.core.products import atomic_path, load
from triflare.core.sheets import guard_formula
from triflare.evaluate.recovery.completeness import Completeness, Recovery
from triflare.planning.refusals import find_refusal
from triflare.report.picture import STYLE
from triflare.report.provenance import describe_run

COLUMNS = (
    *("observation", "method", "width_s", "offset_deg", "flux_sigma", "flux"),
    *("injected", "listed", "found", "completeness", "field"),
)
HALF_COLUMNS = "observation", "field", "method", "width_s", "flux_sigma", "flux"
_FLUX_LABEL = "peak flux (noise of one step's image)"
_LINES = {"matched": "-", "paper": "--"}
_SHADES = "Blues"


def summarise_recovery(
    table: Path, products: Mapping[ObservationFiles, Path], run: Sequence[tuple[str, Any]]
) -> None:
    """Write the table and, beside it, its half points, the settings and each observation's plot."""
    results = {}
    for observation, product in products.items():
        if find_refusal([product]):
            continue
        results[observation.name] = fields = load(product, Recovery).fields
        try:
            draw_completeness(table.with_name(f"{observation.slug}.png"), observation.name, fields)
        except (ArithmeticError, LookupError, ValueError):
            logging.getLogger(__name__).exception("no plot of %s", observation.name)
    for name, text in describe_run(dict(run)).items():
        with atomic_path(table.with_name(name)) as scratch:
            scratch.write_text(text, encoding="utf-8")
    write_half_points(table.with_name("half_points.csv"), results)
    write_table(table, results)


def write_table(path: str | Path, results: Mapping[str, Sequence[Completeness]]) -> None:
    """One row for each observation, field, method, width, offset and flux."""
    rows = []
    for name, result in _each_field(results):
        for m, j, k, i in np.ndindex(np.moveaxis(result.found, 1, -1).shape):
            flux, found = result.flux_sigma[i], result.found[m, i, j, k]
            numbers = result.width_s[j], result.offset_deg[k], flux, flux * result.image_noise
            counts = result.injected, result.listed[m, i, j, k], found
            cells = [*(f"{n:.4g}" for n in numbers), *counts, f"{found / result.injected:.3g}"]
            rows.append([name, result.methods[m], *cells, guard_formula(result.field)])
    _write_csv(path, COLUMNS, rows)


def write_half_points(path: str | Path, results: Mapping[str, Sequence[Completeness]]) -> None:
    """The flux at which half of the pulses are found, over all offsets; empty if off the grid."""
    rows = []
    for name, result in _each_field(results):
        for m, j in np.ndindex(len(result.methods), len(result.width_s)):
            half = result.half_flux_sigma(result.found[m, :, j].mean(axis=1) / result.injected)
            numbers = result.width_s[j], half, half * result.image_noise
            cells = (f"{n:.4g}" if np.isfinite(n) else "" for n in numbers)
            rows.append([name, guard_formula(result.field), result.methods[m], *cells])
    _write_csv(path, HALF_COLUMNS, rows)


def draw_completeness(path: str | Path, name: str, fields: Sequence[Completeness]) -> None:
    """The fields, one below the other."""
    with style.context(["default", STYLE]), atomic_path(path) as scratch:
        figure = Figure(figsize=(12, 5 * len(fields)), dpi=100, layout="constrained")
        for part, result in zip(
            figure.subfigures(len(fields), squeeze=False).flat, fields, strict=True
        ):
            where = f"{name}, field {result.field}" if result.field else name
            part.suptitle(
                f"Pulses found as transients in {where}", x=0.01, ha="left", weight="bold"
            )
            _draw_field(part, result)
        figure.savefig(scratch, format="png")


def _each_field(results: Mapping[str, Sequence[Completeness]]) -> list[tuple[str, Completeness]]:
    return [(guard_formula(name), each) for name, fields in results.items() for each in fields]


def _write_csv(path: str | Path, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    with atomic_path(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([columns, *rows])


def _draw_field(part: SubFigure, result: Completeness) -> None:
    """Curves against flux, and for each method maps over flux and width, and flux and offset."""
    share = result.found / result.injected
    left, right = part.subfigures(1, 2, squeeze=False, width_ratios=(2, 3))[0]
    _draw_curves(left.subplots(), result, share.mean(axis=3))
    grid = right.subplots(len(result.methods), 2, squeeze=False, sharey=True)
    for (by_width, by_offset), method, own in zip(grid, result.methods, share, strict=True):
        _draw_map(by_width, result, own.mean(axis=2), result.width_s)
        _draw_map(by_offset, result, own.mean(axis=1), result.offset_deg)
        by_width.set(
            title=f"{method}, all offsets", xlabel="width (s)", ylabel="peak flux (image noise)"
        )
        by_offset.set(title=f"{method}, all widths", xlabel="offset (deg)")
    label = "completeness (dots: where it reaches a half)"
    right.colorbar(ScalarMappable(cmap=_SHADES), ax=grid, label=label, aspect=35)


def _draw_curves(axes: Axes, result: Completeness, share: NDArray[np.float64]) -> None:
    """`share` is (method, flux, width)."""
    colours = colormaps["viridis"](np.linspace(0, 0.8, len(result.width_s)))
    for m, j in np.ndindex(len(result.methods), len(result.width_s)):
        method, curve = result.methods[m], share[m, :, j]
        label = f"{method}, {result.width_s[j]:.3g} s"
        axes.plot(result.flux_sigma, curve, _LINES[method], marker=".", c=colours[j], label=label)
    axes.set(xscale="log", xlabel=_FLUX_LABEL, ylabel="completeness", ylim=(-0.03, 1.03))
    in_file_unit = axes.twiny()
    in_file_unit.set(xscale="log", xlim=np.multiply(axes.get_xlim(), result.image_noise))
    in_file_unit.set_xlabel("peak flux (the file's unit)")
    for axis in (axes.xaxis, in_file_unit.xaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.11), ncols=2, frameon=False)


def _draw_map(
    axes: Axes, result: Completeness, share: NDArray[np.float64], values: NDArray[np.float64]
) -> None:
    """`share` is (flux, value)."""
    log_flux, columns = np.log10(result.flux_sigma), np.arange(len(values))
    axes.pcolormesh(columns, log_flux, share, shading="nearest", cmap=_SHADES, vmin=0, vmax=1)
    halves = [result.half_flux_sigma(column) for column in share.T]
    axes.plot(columns, np.log10(halves), "o", color="#d55e00", markeredgecolor="white")
    axes.set_xticks(columns, [f"{value:.3g}" for value in values])
    axes.set_yticks(log_flux[::2], [f"{flux:g}" for flux in result.flux_sigma[::2]])
