"""Write tables and figures, whole or not at all."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from triflare.core.products import atomic_path


def write_table(path: str | Path, table: pd.DataFrame) -> None:
    with atomic_path(path) as scratch:
        table.to_csv(scratch, index=False, float_format="%.6g")


def write_figure(path: str | Path, figure: Figure) -> None:
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=100)
