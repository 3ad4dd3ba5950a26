"""One picture a candidate, enough to judge it by eye."""

import io
import logging
import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import AsinhNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from triflare.core.candidates import CLASSES, Candidate, Evidence
from triflare.core.robust import MEDIAN_SIGMAS
from triflare.core.visibilities import Setup
from triflare.report.panels import CELL_HEIGHT, CELL_WIDTH, COLUMNS, HEADING, HEIGHT, WIDTH
from triflare.report.table import Row, printable

CLASS_COLOURS = {
    "noise": "#6b7280",
    "transient": "#0072b2",
    "variable": "#007a5a",
    "rfi": "#d55e00",
}
TIME = "time from the event (s)"
PANELS = (  # cell, top and height in pixels within it, title, x label and y label
    (0, 27, 222, "Light curve", TIME, ""),
    (1, 27, 222, "Image of the event", "east (arcmin)", "north (arcmin)"),
    (2, 27, 222, "Steady sky", "east (arcmin)", "north (arcmin)"),
    (3, 27, 222, "Dynamic spectrum", TIME, "frequency (MHz)"),
    (4, 27, 222, "Closure products", "real (noise units)", "imaginary"),
    (5, 27, 78, "Antenna amplitudes", "antenna", "relative"),
    (5, 171, 78, "Class posteriors", "probability in each dropout pass", ""),
)
CELLS_WITH_COLOUR_BARS = 1, 2, 3
ENGINEERING = EngFormatter(sep="")
STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "text.parse_math": False,  # names are text, with or without a $
}


def draw_all(subjects: Sequence[tuple[Row, Setup]]) -> dict[int, bytes]:
    """The PNG of each row, by its id; empty for one that could not be drawn."""
    pictures = {}
    with style.context(["default", STYLE]):
        figure = CandidateFigure()
        for row, setup in subjects:
            try:
                pictures[row.id] = figure.draw(row, setup)
            except Exception:  # whatever it was, it must not cost the table
                logging.getLogger(__name__).exception("no picture of candidate %d", row.id)
                pictures[row.id], figure = b"", CandidateFigure()
    return pictures


class ColourBar:
    """Drawn once: only its ticks change from one picture to the next."""

    def __init__(self, axes: Axes) -> None:
        self.axes = axes
        ramp = np.linspace(0, 1, 256)[:, None]
        axes.imshow(ramp, cmap="magma", origin="lower", aspect="auto", extent=(0, 1, 0, 1))
        axes.set(xticks=[])
        axes.yaxis.tick_right()
        axes.yaxis.set_label_position("right")
        axes.yaxis.set_label_coords(5.1, 0.5)

    def show(self, scale: Normalize, label: str) -> None:
        low, high = np.asarray(scale.inverse([0.0, 1.0]))
        if isinstance(scale, AsinhNorm):
            even = np.asarray(scale.inverse(np.linspace(0, 0.93, 5)))
            ticks = np.unique([0, *(float(f"{each:.1g}") for each in even if each > -low / 2)])
        else:
            ticks = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high))
        ticks = ticks[(low <= ticks) & (ticks <= high)]
        self.axes.set_yticks(np.asarray(scale(ticks)), [_tick_text(tick, 0) for tick in ticks])
        self.axes.set_ylabel(label)


class CandidateFigure:
    """Draws candidates one after another. Making axes costs more than drawing, so they are kept."""

    def __init__(self) -> None:
        self.figure = Figure(figsize=(WIDTH / 100, HEIGHT / 100), dpi=100)
        self.canvas = FigureCanvasAgg(self.figure)
        self.axes, self.bars = [], []
        for cell, top, height, title, x_label, y_label in PANELS:
            has_bar = cell in CELLS_WITH_COLOUR_BARS
            axes = self._add_axes(cell, 72, top, 218 if has_bar else 284, height)
            self.axes.append(axes)
            if has_bar:
                self.bars.append(ColourBar(self._add_axes(cell, 296, top, 10, height)))
            axes.set(title=title, xlabel=x_label, ylabel=y_label)
            for axis in (axes.xaxis, axes.yaxis):
                whole = axis.get_label_text() == "antenna"
                most = 5 if axis is axes.xaxis or height > 100 else 2
                axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole))
                axis.set_major_formatter(_tick_text)
            # The labels' places are fixed, which spares measuring every tick.
            axes.xaxis.set_label_coords(0.5, -24 / height)
            axes.yaxis.set_label_coords(-46 / axes.bbox.width, 0.5)
        self.heading = self.figure.text(0.02, 0.955, "", size=13, weight="bold")
        self.summary = self.figure.text(0.02, 0.918, "", size=9.5)

    def _add_axes(self, cell: int, left: int, top: int, width: int, height: int) -> Axes:
        """In pixels, within the cell."""
        row, column = divmod(cell, COLUMNS)
        x, y = column * CELL_WIDTH + left, HEIGHT - HEADING - row * CELL_HEIGHT - top - height
        return self.figure.add_axes((x / WIDTH, y / HEIGHT, width / WIDTH, height / HEIGHT))

    def draw(self, row: Row, setup: Setup) -> bytes:
        """The candidate's picture as a PNG."""
        candidate, evidence = row.candidate, row.candidate.evidence
        assert evidence is not None
        for axes in self.axes:
            for artist in (*axes.lines, *axes.collections, *axes.images, *axes.texts):
                artist.remove()
        colour = CLASS_COLOURS[candidate.label]
        name = printable(row.observation)
        self.heading.set(
            text=f"#{row.id}  {candidate.label}, found by {candidate.found_by}  {name}",
            color=colour,
        )
        self.summary.set_text(_summary(row))
        light_curve, image, steady_sky, spectrum, closure_plane, antennas, posteriors = self.axes
        unit = printable(row.flux_unit) or "file's unit"
        _light_curve(light_curve, candidate, evidence, colour, unit)
        _image(image, self.bars[0], candidate)
        _steady_sky(steady_sky, self.bars[1], candidate, evidence, unit)
        _dynamic_spectrum(spectrum, self.bars[2], evidence, setup, unit)
        _closure_plane(closure_plane, evidence, colour)
        _antennas(antennas, evidence, setup, colour)
        _posteriors(posteriors, evidence)
        png = io.BytesIO()
        self.canvas.print_png(png, pil_kwargs={"compress_level": 3})
        return png.getvalue()


def _tick_text(value: float, _: float) -> str:
    """Short at any scale: 2m, 0.5, 200, 5k, 2M."""
    is_plain = 1e-2 <= abs(value) < 1000 or abs(value) < 1e-12
    text = f"{round(value, 12):g}" if is_plain else ENGINEERING(value)
    return text.replace("-", "−")


def _summary(row: Row) -> str:
    cells, candidate = row.cells, row.candidate
    parts = [
        f"{cells['utc']} UTC",
        f"significance {candidate.significance:.1f}",
        f"false alarms {candidate.false_alarms:.2g}",
        f"width {cells['width_s']} s",
        f"{candidate.freq_lo_mhz:.6g}–{candidate.freq_hi_mhz:.6g} MHz",
    ]
    if cells["dm"]:
        parts.append(f"DM {candidate.dm:.4g}")
    if cells["ra_deg"]:
        parts.append(f"RA {candidate.ra_deg:.4f}°, Dec {candidate.dec_deg:.4f}°")
    return " · ".join(parts)


def _finite(values: np.ndarray) -> np.ndarray:
    """With infinities, which a noise of zero gives, turned into missing values."""
    return np.where(np.isfinite(values), values, np.nan)


def _limits(values: np.ndarray, *always: float) -> tuple[float, float]:
    """Axis limits that hold the finite values and `always`, with a margin."""
    shown = np.concatenate([values[np.isfinite(values)], always])
    margin = 0.06 * np.ptp(shown)
    return shown.min() - margin, shown.max() + margin


def _typical(values: np.ndarray) -> float:
    """The median size of those that are known; 1 if that is 0."""
    known = np.abs(values[np.isfinite(values)])
    return float(np.median(known) if known.size else 0) or 1.0


def _edges(centres: np.ndarray, half_width: float) -> np.ndarray:
    middles = (centres[1:] + centres[:-1]) / 2
    return np.concatenate([centres[:1] - half_width, middles, centres[-1:] + half_width])


def _time_edges(evidence: Evidence) -> np.ndarray:
    steps = np.diff(evidence.time_s)
    return _edges(evidence.time_s, np.median(steps) / 2 if len(steps) else 0.5)


def _light_curve(
    axes: Axes, candidate: Candidate, evidence: Evidence, colour: str, unit: str
) -> None:
    curve, error = _finite(evidence.light_curve), evidence.light_curve_error
    noise = 1.0 if error is None else _typical(error)
    peak = 0.0 if error is None else np.nan_to_num(candidate.flux)
    edges, (low, high) = _time_edges(evidence), _limits(curve, -2 * noise, 3 * noise, peak)
    axes.set_ylabel("σ of one step" if error is None else f"flux ({unit})")
    if error is not None:
        axes.vlines(evidence.time_s, curve - error, curve + error, color=colour, alpha=0.35, lw=0.8)
        axes.plot(edges[[0, -1]], [peak, peak], color="0.4", linewidth=0.8, linestyle="--")
        _note(axes, f"dashed: flux {candidate.flux:.3g} ± {candidate.flux_error:.2g}")
    half = candidate.width_s / 2
    axes.fill_between([-half, half], low, high, color=colour, alpha=0.12, linewidth=0)
    axes.plot(edges[[0, -1]], [0, 0], color="0.75", linewidth=0.8)
    axes.plot(edges.repeat(2)[1:-1], curve.repeat(2), color=colour, linewidth=1.2)
    axes.set(xlim=edges[[0, -1]], ylim=(low, high))


def _dynamic_spectrum(
    axes: Axes, bar: ColourBar, evidence: Evidence, setup: Setup, unit: str
) -> None:
    # Sub-bands are stacked without the gaps between spectral windows, and labelled by frequency.
    values, edges = _finite(evidence.dynamic_spectrum), _time_edges(evidence)
    n_bands, error = len(values), evidence.dynamic_spectrum_error
    if error is None:  # faint structure shows beside bright
        top = float(np.nanmax(values, initial=4))
        scale: Normalize = AsinhNorm(linear_width=10, vmin=-2, vmax=top)
    else:  # a noisy sub-band does not set the scale
        noise = _typical(error)
        low = np.nanmin(values + 3 * error, initial=0) - 2 * noise
        scale = Normalize(low, np.nanmax(values - 3 * error, initial=noise) + 3 * noise)
    axes.pcolormesh(edges, np.arange(n_bands + 1), values, norm=scale, cmap="magma")
    bands = np.unique(np.linspace(0, n_bands - 1, 4).round().astype(int))
    freq_mhz = np.array([group.mean() for group in np.array_split(setup.freq_hz, n_bands)]) / 1e6
    decimals = int(np.clip(2 - np.log10(setup.bandwidth_hz.sum() / 1e6), 0, 3))
    axes.set_yticks(bands + 0.5, [f"{freq:.{decimals}f}" for freq in freq_mhz[bands]])
    axes.set(xlim=edges[[0, -1]], ylim=(0, n_bands), facecolor="0.7")  # grey where missing
    bar.show(scale, "σ of one step and sub-band" if error is None else f"flux ({unit})")


def _closure_plane(axes: Axes, evidence: Evidence, colour: str) -> None:
    products = _finite(evidence.closure_products).ravel()
    reach = 1.1 * np.nanmax(np.abs(products), initial=0) or 1.0
    limits = (-1.35 * reach, 1.35 * reach), (-reach, reach)  # the panel's own aspect
    axes.plot([*limits[0], np.nan, 0, 0], [0, 0, np.nan, *limits[1]], color="0.75", linewidth=0.8)
    axes.plot(products.real, products.imag, "o", color=colour, markersize=4, alpha=0.65, mew=0)
    axes.set(xlim=limits[0], ylim=limits[1])


def _antennas(axes: Axes, evidence: Evidence, setup: Setup, colour: str) -> None:
    amplitudes = np.nan_to_num(_finite(evidence.antenna_amplitudes))
    count = len(amplitudes)
    axes.vlines(np.arange(count), 0, amplitudes, color=colour, linewidth=min(150 / count, 12))
    axes.plot([-1, count], [1, 1], color="0.4", linewidth=0.8, linestyle="--")
    axes.set(xlim=(-0.7, count - 0.3), ylim=(0, _limits(amplitudes, 0, 1.5)[1]))
    _note(axes, f"highest: {printable(setup.antenna_names[amplitudes.argmax()]):.16}")


def _posteriors(axes: Axes, evidence: Evidence) -> None:
    axes.set_yticks(range(len(CLASSES)), CLASSES)
    axes.set(xlim=(-0.04, 1.04), ylim=(-0.5, len(CLASSES) - 0.5))
    if not len(evidence.posteriors):
        _note(axes, "not judged by the network")
        return
    spread = np.linspace(-0.28, 0.28, len(evidence.posteriors))
    for place, (name, passes) in enumerate(zip(CLASSES, evidence.posteriors.T, strict=True)):
        colour = CLASS_COLOURS[name]
        axes.plot(passes, place + spread, "o", color=colour, markersize=3, alpha=0.4, mew=0)
        axes.plot([passes.mean()] * 2, [place - 0.38, place + 0.38], color="black")


def _image(axes: Axes, bar: ColourBar, candidate: Candidate) -> None:
    image = candidate.image
    axes.axison = image is not None
    bar.axes.set_visible(image is not None)
    if image is None:
        text = textwrap.fill(
            f"No position. {candidate.remark[:1].upper()}{candidate.remark[1:]}", 38
        )
        axes.set_aspect("auto")
        axes.text(0, 0.9, text, transform=axes.transAxes, color="0.35", va="top")
        return
    scale = Normalize(*_limits(image.sigmas.ravel(), 0, 1))
    bar.show(scale, "σ of the whole event")
    _show_sky(axes, image.sigmas, image.pixel_deg, scale)


def _steady_sky(
    axes: Axes, bar: ColourBar, candidate: Candidate, evidence: Evidence, unit: str
) -> None:
    flux, image = evidence.steady_sky, candidate.image
    for each in (axes, bar.axes):
        each.set_visible(flux is not None)
    if flux is None or image is None:
        return
    noise = _typical(flux - np.median(flux)) / MEDIAN_SIGMAS
    top = np.nanmax(_finite(flux), initial=6 * noise)
    scale = AsinhNorm(linear_width=10 * noise, vmin=-2 * noise, vmax=top)
    bar.show(scale, f"flux ({unit})")
    _show_sky(axes, flux, image.pixel_deg, scale)
    axes.plot(0, 0, "o", color="#56e0ff", markersize=24, fillstyle="none", mew=0.8)
    _note(axes, "ring: the event")


def _show_sky(axes: Axes, values: np.ndarray, pixel_deg: float, scale: Normalize) -> None:
    north, east = np.array(values.shape) * pixel_deg * 30  # half sizes in arcminutes
    extent = -east, east, -north, north
    axes.imshow(
        values, norm=scale, extent=extent, origin="lower", cmap="magma", interpolation="nearest"
    )
    axes.set(xlim=(east, -east), ylim=(-north, north))  # east is to the left on the sky


def _note(axes: Axes, text: str) -> None:
    axes.text(1, 1.035, text, transform=axes.transAxes, ha="right", size=8, color="0.35")
