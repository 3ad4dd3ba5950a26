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
from triflare.core.visibilities import Setup
from triflare.report.panels import CELL_HEIGHT, CELL_WIDTH, COLUMNS, HEADING, HEIGHT, WIDTH
from triflare.report.table import Row, printable

CLASS_COLOURS = {
    "noise": "#6b7280",
    "transient": "#0072b2",
    "variable": "#007a5a",
    "rfi": "#d55e00",
}
PANELS = (  # title, x label and y label, row by row
    ("Light curve", "time from the event (s)", "σ of one step"),
    ("Closure products", "real (noise units)", "imaginary"),
    ("Image", "east (arcmin)", "north (arcmin)"),
    ("Dynamic spectrum", "time from the event (s)", "frequency (MHz)"),
    ("Antenna amplitudes", "antenna", "relative amplitude"),
    ("Class posteriors", "probability in each dropout pass", ""),
)
COLOUR_BARS = {"Image": "σ of the whole event", "Dynamic spectrum": "σ of one step and sub-band"}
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

    def __init__(self, axes: Axes, label: str) -> None:
        self.axes = axes
        ramp = np.linspace(0, 1, 256)[:, None]
        axes.imshow(ramp, cmap="magma", origin="lower", aspect="auto", extent=(0, 1, 0, 1))
        axes.set(xticks=[], ylabel=label)
        axes.yaxis.tick_right()
        axes.yaxis.set_label_position("right")
        axes.yaxis.set_label_coords(4.9, 0.5)

    def show(self, scale: Normalize) -> None:
        even = scale.inverse(np.linspace(0, 0.93, 5))
        ticks = np.unique([0, *(float(f"{sigmas:.1g}") for sigmas in even if sigmas >= 1)])
        ticks = ticks[ticks <= scale.vmax]
        self.axes.set_yticks(np.asarray(scale(ticks)), [_tick_text(tick, 0) for tick in ticks])


class CandidateFigure:
    """Draws candidates one after another. Making axes costs more than drawing, so they are kept."""

    def __init__(self) -> None:
        self.figure = Figure(figsize=(WIDTH / 100, HEIGHT / 100), dpi=100)
        self.canvas = FigureCanvasAgg(self.figure)
        self.axes, self.bars = [], []
        for panel, (title, x_label, y_label) in enumerate(PANELS):
            axes = self._add_axes(panel, 72, 222 if title in COLOUR_BARS else 284)
            self.axes.append(axes)
            if title in COLOUR_BARS:
                self.bars.append(ColourBar(self._add_axes(panel, 301, 10), COLOUR_BARS[title]))
            axes.set(title=title, xlabel=x_label, ylabel=y_label)
            for axis in (axes.xaxis, axes.yaxis):
                whole = axis.get_label_text() == "antenna"
                axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole))
                axis.set_major_formatter(_tick_text)
            # The labels' places are fixed, which spares measuring every tick.
            axes.xaxis.set_label_coords(0.5, -0.11)
            axes.yaxis.set_label_coords(-46 / axes.bbox.width, 0.5)
        self.heading = self.figure.text(0.02, 0.955, "", size=13, weight="bold")
        self.summary = self.figure.text(0.02, 0.918, "", size=9.5)

    def _add_axes(self, panel: int, left: int, width: int) -> Axes:
        """`left` and `width` are in pixels, within the panel's cell."""
        row, column = divmod(panel, COLUMNS)
        x, y = column * CELL_WIDTH + left, HEIGHT - HEADING - (row + 1) * CELL_HEIGHT + 48
        return self.figure.add_axes((x / WIDTH, y / HEIGHT, width / WIDTH, 222 / HEIGHT))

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
        light_curve, closure_plane, image, spectrum, antennas, posteriors = self.axes
        _light_curve(light_curve, candidate, evidence, colour)
        _closure_plane(closure_plane, evidence, colour)
        _image(image, self.bars[0], candidate)
        _dynamic_spectrum(spectrum, self.bars[1], evidence, setup)
        _antennas(antennas, evidence, setup, colour)
        _posteriors(posteriors, evidence)
        png = io.BytesIO()
        self.canvas.print_png(png, pil_kwargs={"compress_level": 3})
        return png.getvalue()


def _tick_text(value: float, _: float) -> str:
    """Short at any scale: 0.5, 200, 5k, 2M."""
    text = f"{round(value, 12):g}" if abs(value) < 1000 else ENGINEERING(value)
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


def _edges(centres: np.ndarray, half_width: float) -> np.ndarray:
    middles = (centres[1:] + centres[:-1]) / 2
    return np.concatenate([centres[:1] - half_width, middles, centres[-1:] + half_width])


def _time_edges(evidence: Evidence) -> np.ndarray:
    steps = np.diff(evidence.time_s)
    return _edges(evidence.time_s, np.median(steps) / 2 if len(steps) else 0.5)


def _light_curve(axes: Axes, candidate: Candidate, evidence: Evidence, colour: str) -> None:
    edges, (low, high) = _time_edges(evidence), _limits(evidence.light_curve, -2, 3)
    half = candidate.width_s / 2
    axes.fill_between([-half, half], low, high, color=colour, alpha=0.12, linewidth=0)
    axes.plot(edges[[0, -1]], [0, 0], color="0.75", linewidth=0.8)
    axes.plot(edges.repeat(2)[1:-1], evidence.light_curve.repeat(2), color=colour, linewidth=1.2)
    axes.set(xlim=edges[[0, -1]], ylim=(low, high))


def _dynamic_spectrum(axes: Axes, bar: ColourBar, evidence: Evidence, setup: Setup) -> None:
    # Sub-bands are stacked without the gaps between spectral windows, and labelled by frequency.
    sigmas, edges = _finite(evidence.dynamic_spectrum), _time_edges(evidence)
    n_bands = len(sigmas)
    top = float(np.nanmax(sigmas, initial=4))
    scale = AsinhNorm(linear_width=10, vmin=-2, vmax=top)  # faint structure shows beside bright
    axes.pcolormesh(edges, np.arange(n_bands + 1), sigmas, norm=scale, cmap="magma")
    bands = np.unique(np.linspace(0, n_bands - 1, 4).round().astype(int))
    freq_mhz = np.array([group.mean() for group in np.array_split(setup.freq_hz, n_bands)]) / 1e6
    decimals = int(np.clip(2 - np.log10(setup.bandwidth_hz.sum() / 1e6), 0, 3))
    axes.set_yticks(bands + 0.5, [f"{freq:.{decimals}f}" for freq in freq_mhz[bands]])
    axes.set(xlim=edges[[0, -1]], ylim=(0, n_bands), facecolor="0.7")  # grey where missing
    bar.show(scale)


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
    spread = np.linspace(-0.28, 0.28, len(evidence.posteriors))
    for place, (name, passes) in enumerate(zip(CLASSES, evidence.posteriors.T, strict=True)):
        colour = CLASS_COLOURS[name]
        axes.plot(passes, place + spread, "o", color=colour, markersize=3, alpha=0.4, mew=0)
        axes.plot([passes.mean()] * 2, [place - 0.38, place + 0.38], color="black")
    axes.set_yticks(range(len(CLASSES)), CLASSES)
    axes.set(xlim=(-0.04, 1.04), ylim=(-0.5, len(CLASSES) - 0.5))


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
    north, east = np.array(image.sigmas.shape) * image.pixel_deg * 30  # half sizes in arcminutes
    scale = Normalize(*_limits(image.sigmas.ravel(), 0, 1))
    bar.show(scale)
    axes.imshow(
        image.sigmas,
        norm=scale,
        extent=(-east, east, -north, north),
        origin="lower",
        cmap="magma",
        interpolation="nearest",
    )
    axes.set(xlim=(east, -east), ylim=(-north, north))  # east is to the left on the sky


def _note(axes: Axes, text: str) -> None:
    axes.text(1, 1.035, text, transform=axes.transAxes, ha="right", size=8, color="0.35")
