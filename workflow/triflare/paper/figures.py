"""Our versions of the paper's Figures 1 to 8."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from triflare.classify.model import Model
from triflare.classify.network import predict
from triflare.core.candidates import CLASSES
from triflare.paper.dataset import Dataset
from triflare.paper.flare import CHANGES_SIGMA
from triflare.paper.tables import CONFUSION_COLUMNS
from triflare.report.picture import CLASS_COLOURS
from triflare.train.metrics import PROBABILITY_EDGES, soft_label_histograms
from triflare.train.settings import DropoutSettings

_LABEL_COLOUR = "#e6b84f"
_SAMPLES_SHOWN = 40
_POSITIONS_SHOWN = 5


def classes_figure(dataset: Dataset) -> Figure:
    """Figure 1."""
    figure, grid = _panels(1, len(CLASSES), 3.3, 3.4, sharex=True, sharey=True)
    for label, axes in enumerate(grid[0]):
        rows = np.flatnonzero(dataset.truth.label == label)[:_SAMPLES_SHOWN]
        _draw_plane(axes, dataset.products[rows], CLASSES[label], size=3)
    reach = np.quantile(np.abs(dataset.products), 0.9)
    grid[0, 0].set(xlim=(-reach, reach), ylim=(-reach, reach))
    return figure


def soft_labels_figure(soft_label_std: float) -> Figure:
    """Figure 2."""
    figure, grid = _panels(1, 2, 4.5, 3.2, sharex=True)
    density = _label_density(CLASSES.index("transient"), soft_label_std)
    grid[0, 0].stairs(density.mean(0), PROBABILITY_EDGES, fill=True, color=_LABEL_COLOUR)
    for name, curve, style in zip(CLASSES, density, ("-", "-", "--"), strict=True):
        colour = CLASS_COLOURS[name]
        grid[0, 1].stairs(curve, PROBABILITY_EDGES, color=colour, ls=style, lw=1.5, label=name)
    titles = "All outputs as one curve (for KL)", "A transient's outputs, kept apart (for Dice)"
    for axes, title in zip(grid[0], titles, strict=True):
        axes.set(title=title, xlabel="soft label", ylabel="density", xlim=(0, 1))
    grid[0, 1].legend()
    return figure


def confusion_figure(cross_snr: pd.DataFrame) -> Figure:
    """Figure 3."""
    figure, grid = _panels(2, 2, 3.8, 3.3)
    for axes, (_, row) in zip(grid.flat, cross_snr.iterrows(), strict=True):
        counts = row[CONFUSION_COLUMNS].to_numpy(float).reshape(len(CLASSES), -1)
        shares = counts / counts.sum(1, keepdims=True)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (true, predicted), share in np.ndenumerate(shares):
            colour = "white" if share > 0.5 else "black"
            axes.text(predicted, true, f"{share:.1%}", ha="center", va="center", color=colour)
        axes.set_xticks(range(len(CLASSES)), CLASSES)
        axes.set_yticks(range(len(CLASSES)), CLASSES)
        axes.set(xlabel="predicted", ylabel="true")
        axes.set_title(
            f"Trained at {row.train_snr:.0f}σ, tested at {row.test_snr:.0f}σ\n"
            f"F1 {row.macro_f1:.3f}, MCC {row.mcc:.3f}"
        )
    return figure


def dropout_figure(search: pd.DataFrame) -> Figure:
    """Figure 4."""
    figure, grid = _panels(2, 2, 4.5, 2.8, sharex=True, sharey="row")
    for column, (snr, table) in zip(grid.T, search.groupby("snr", sort=False), strict=True):
        table = table.sort_values("dropout")
        best = table.dropout.iloc[table.kl.argmin()]
        for axes, score in zip(column, ("kl", "dice"), strict=True):
            for stage, name, marker in ((1, "random", "o"), (2, "narrowed", "s")):
                rows = table[table.stage == stage]
                axes.plot(rows.dropout, rows[score], marker, ms=5, label=f"{name} (validation)")
            axes.plot(table.dropout, table[f"test_{score}"], color="grey", lw=1, label="test")
            axes.axvline(best, color="black", ls=":", lw=1)
        column[0].set_title(f"{snr}σ: lowest KL at {best:.3g}")
        column[1].set(xlabel="dropout rate", xscale="log")
    grid[0, 0].set_ylabel("KL divergence (nats)")
    grid[1, 0].set_ylabel("Dice distance")
    grid[0, 0].legend()
    return figure


def posteriors_figure(
    dataset: Dataset, models: Sequence[Model], settings: DropoutSettings, seed: int
) -> Figure:
    """Figures 5 and 6: the test set's first sample of each class."""
    figure, grid = _panels(len(CLASSES), 1 + len(models), 3.5, 2.6)
    test = dataset.samples("test")
    for label, row in enumerate(grid):
        index = np.argmax(test.labels == label)
        _draw_plane(row[0], dataset.products[dataset.rows("test")[index]], CLASSES[label], size=10)
        truth = _label_density(label, settings.soft_label_std).max(0)
        for axes, model in zip(row[1:], models, strict=True):
            features = test.features[[index]]
            (posteriors,) = predict(model, features, passes=settings.passes, seed=seed)
            axes.stairs(
                truth, PROBABILITY_EDGES, fill=True, color=_LABEL_COLOUR, label="soft labels"
            )
            for name, values in zip(CLASSES, posteriors.T, strict=True):
                density, edges = np.histogram(values, PROBABILITY_EDGES[::2], density=True)
                axes.stairs(density, edges, color=CLASS_COLOURS[name], lw=1.3, label=name)
            axes.set(title=f"dropout {model.dropout:.3g}", xlabel="probability", ylabel="density")
            axes.set_xlim(0, 1)
    _add_legend(figure, grid[0, 1])
    return figure


def confidence_figure(shark_fin: pd.DataFrame) -> Figure:
    """Figure 7."""
    last = shark_fin.position.max()
    positions = np.unique(np.linspace(0, last, _POSITIONS_SHOWN).round())
    figure, grid = _panels(len(positions), 2, 4.5, 1.7, sharex=True, sharey=True)
    for column, (rate, table) in zip(grid.T, shark_fin.groupby("dropout"), strict=True):
        for axes, position in zip(column, positions, strict=True):
            rows = table[table.position == position]
            for name in CLASSES:
                _draw_band(axes, rows, "step", name, color=CLASS_COLOURS[name], label=name)
            axes.set_title(f"{rows.offset_deg.iloc[0]:g}° off centre, dropout {rate:.3g}")
        column[-1].set_xticks(rows.step, [f"{n}\n{CHANGES_SIGMA[n]}σ" for n in rows.step])
        column[-1].set_xlabel("differenced step, and the flare's change")
    figure.supylabel("probability")
    figure.suptitle(f"Background: {shark_fin.background[0]}", parse_math=False)
    _add_legend(figure, grid[0, 0])
    return figure


def offset_figure(shark_fin: pd.DataFrame) -> Figure:
    """Figure 8."""
    figure, grid = _panels(1, 2, 4.5, 3.6, sharey=True)
    rising = shark_fin[shark_fin.change_sigma > 0]
    for axes, (rate, table) in zip(grid[0], rising.groupby("dropout"), strict=True):
        for change, rows in table.groupby("change_sigma", sort=False):
            _draw_band(axes, rows, "offset_deg", "transient", label=f"+{change}σ")
        axes.set(title=f"dropout {rate:.3g}", xlabel="offset from the phase centre (degrees)")
    grid[0, 0].set_ylabel("probability of a transient")
    figure.suptitle(f"Background: {shark_fin.background[0]}", parse_math=False)
    _add_legend(figure, grid[0, 0])
    return figure


def _panels(
    n_rows: int, n_columns: int, width: float, height: float, **sharing: bool | str
) -> tuple[Figure, NDArray]:
    figure = Figure(figsize=(n_columns * width, n_rows * height + 0.3), layout="constrained")
    return figure, figure.subplots(n_rows, n_columns, squeeze=False, **sharing)  # type: ignore[call-overload]


def _add_legend(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)


def _draw_plane(axes: Axes, products: NDArray, name: str, size: float) -> None:
    axes.axhline(0, color="lightgrey", lw=0.8, zorder=0)
    axes.axvline(0, color="lightgrey", lw=0.8, zorder=0)
    axes.scatter(products.real, products.imag, size, CLASS_COLOURS[name], linewidths=0)
    axes.set(title=name, xlabel="real (noise units)", ylabel="imaginary")


def _draw_band(axes: Axes, rows: pd.DataFrame, x: str, name: str, **style: str) -> None:
    mean, spread = rows[f"p_{name}"], rows[f"p_{name}_std"]
    (line,) = axes.plot(rows[x], mean, ".-", **style)  # type: ignore[arg-type]
    axes.fill_between(
        rows[x], mean - spread, mean + spread, color=line.get_color(), alpha=0.2, lw=0
    )
    axes.set_ylim(0, 1)


def _label_density(label: int, soft_label_std: float) -> NDArray[np.float64]:
    """(output class, bin) the probability densities of one class's soft labels."""
    shares = soft_label_histograms(np.array([label]), soft_label_std)[label]
    return shares * len(CLASSES) / np.diff(PROBABILITY_EDGES)
