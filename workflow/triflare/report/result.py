"""What a result shows of itself in Python: a table, a plot and a report."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes

from triflare.core.candidates import SearchResult
from triflare.core.visibilities import SECONDS_PER_DAY
from triflare.planning.ownership import copy_into_results
from triflare.report.names import utc_text
from triflare.report.picture import CLASS_COLOURS
from triflare.report.settings import ReportSettings
from triflare.report.significance_plot import LINEAR_SIGMAS, SIGMA_TICKS
from triflare.report.summary import write_summary
from triflare.report.table import COLUMNS, rank_candidates
from triflare.report.verdicts import VERDICTS, read_verdicts
from triflare.sources.settings import SourceSettings

_DTYPES = {"double": "float64", "int": "Int64"}


def to_dataframe(result: SearchResult, *catalogues: str | Path) -> pd.DataFrame:
    rows = rank_candidates(_named(result), sources=_sources(catalogues))
    table = pd.DataFrame([row.values for row in rows], columns=[each.name for each in COLUMNS])
    return table.astype({each.name: _DTYPES.get(each.datatype, "str") for each in COLUMNS})


def plot(result: SearchResult, axes: Axes | None) -> Axes:
    axes, setup = axes or pyplot.subplots(figsize=(9, 3), layout="constrained")[1], result.setup
    time_s = (setup.mjd - setup.mjd[0]) * SECONDS_PER_DAY
    breaks = [scan.start for scan in setup.scans[1:]]
    curve = (np.insert(values, breaks, np.nan) for values in (time_s, result.peak_significance))
    axes.plot(*curve, color="0.2", linewidth=1, label="best closure trial")
    axes.axhline(result.threshold, color="0.5", linestyle="--", linewidth=1, label="its cut")
    for label, colour in CLASS_COLOURS.items():
        if own := [each for each in result.candidates if each.label == label]:
            at_s = [(each.mjd - setup.mjd[0]) * SECONDS_PER_DAY for each in own]
            axes.plot(at_s, [each.significance for each in own], "o", color=colour, label=label)
    axes.set_yscale("asinh", linear_width=LINEAR_SIGMAS, subs=(2, 5))
    axes.set_yticks([tick for tick in SIGMA_TICKS if tick < axes.get_ylim()[1]])
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(xlabel=f"time (s) from {utc_text(setup.mjd[0])} UTC", ylabel="significance (σ)")
    axes.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    return axes


def write_report(result: SearchResult, folder: str | Path, *catalogues: str | Path) -> Path:
    """It replaces only the files that the folder's ledger shows to be triflare's, unchanged."""
    folder = Path(folder).expanduser()
    verdicts = read_verdicts(folder / VERDICTS)
    with TemporaryDirectory(prefix="triflare.") as scratch:
        results, sources = _named(result), _sources(catalogues)
        write_summary(Path(scratch), results, ReportSettings(), verdicts=verdicts, sources=sources)
        copy_into_results(Path(scratch), folder, "candidate_pictures")
    return folder / "report.html"


def _named(result: SearchResult) -> dict[str, SearchResult]:
    """By the name that the command would give it: that of its file."""
    return {Path(result.origin.files[0].path).name if result.origin else "visibilities": result}


def _sources(catalogues: tuple[str | Path, ...]) -> SourceSettings:
    return SourceSettings(tuple(map(str, catalogues)))
