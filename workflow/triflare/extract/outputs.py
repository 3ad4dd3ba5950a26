"""The files of an extraction, from the dynamic spectra of a batch."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from triflare.config.samples import ObservationFiles
from triflare.core.products import atomic_path
from triflare.core.sheets import guard_formula
from triflare.core.version import __version__
from triflare.extract.fits_file import write_fits
from triflare.extract.folding import Folded, fold
from triflare.extract.picture import draw_extraction
from triflare.extract.settings import ExtractSettings
from triflare.extract.spectrum import DynamicSpectrum, open_spectrum
from triflare.extract.stokes import STOKES, Fluxes
from triflare.planning.refusals import find_refusal
from triflare.report.table import printable

_FLUX_COLUMNS = (*STOKES.lower(), *(f"{name}_error" for name in STOKES.lower()))


def summarise_extraction(
    folder: Path,
    observations: Sequence[ObservationFiles],
    paths: Sequence[Path],
    settings: ExtractSettings,
) -> None:
    """`paths` are the parts that the jobs stored, each in the folder of its observation."""
    products = {each: [p for p in paths if p.parent.name == each.slug] for each in observations}
    refusals = {each.name: find_refusal(parts) for each, parts in products.items()}
    with ExitStack() as stack:
        spectra = {
            each.name: stack.enter_context(open_spectrum(parts))
            for each, parts in products.items()
            if not refusals[each.name]
        }
        skipped = {name: reason for name, reason in refusals.items() if reason}
        write_files(folder, spectra, settings.dm, settings.period_s, skipped)


def write_files(
    folder: Path,
    spectra: Mapping[str, DynamicSpectrum],
    dm: float,
    period_s: float,
    skipped: Mapping[str, str] = {},
) -> None:
    """`spectra` and the reasons for those that were `skipped` are by the observation's name."""
    spectra = dict(sorted(spectra.items(), key=lambda item: item[1].setup.mjd[0]))
    curves = {name: spectrum.light_curve(dm) for name, spectrum in spectra.items()}
    folded = None
    if period_s and spectra:
        folded = fold([*spectra.values()], [*curves.values()], period_s, dm)
        rows = zip(folded.bin_phase, _cells(folded.profile), folded.n_steps, strict=True)
        _write_table(
            folder / "folded" / "profile.csv",
            ("phase", *_FLUX_COLUMNS, "n_steps"),
            ([f"{phase:.6f}", *cells, count] for phase, cells, count in rows),
        )
    with atomic_path(folder / "dynamic_spectrum.fits") as scratch:
        write_fits(scratch, spectra, dm)
    with atomic_path(folder / "light_curve.png") as scratch:
        scratch.touch()
        if spectra:
            draw_extraction(scratch, spectra, curves, dm, folded)
    with atomic_path(folder / "light_curve.txt") as scratch:
        scratch.write_text(
            "\n".join(_describe(spectra, curves, dm, folded, skipped)) + "\n", "utf-8"
        )
    columns = "mjd", *_FLUX_COLUMNS, "flux_unit", "phase", "observation"
    _write_table(folder / "light_curve.csv", columns, _list_steps(spectra, curves, folded))


def _list_steps(
    spectra: Mapping[str, DynamicSpectrum], curves: Mapping[str, Fluxes], folded: Folded | None
) -> Iterator[list[str]]:
    for index, (name, spectrum) in enumerate(spectra.items()):
        text = guard_formula(printable(name))
        for step, cells in enumerate(_cells(curves[name])):
            phase = f"{folded.phases[index][step]:.6f}" if folded else ""
            yield [f"{spectrum.setup.mjd[step]:.10f}", *cells, spectrum.flux_unit, phase, text]


def _cells(curve: Fluxes) -> Iterator[list[str]]:
    for row in np.hstack(curve):
        yield [f"{value:.6g}" if np.isfinite(value) else "" for value in row]


def _write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with atomic_path(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(columns)
        table.writerows(rows)


def _describe(
    spectra: Mapping[str, DynamicSpectrum],
    curves: Mapping[str, Fluxes],
    dm: float,
    folded: Folded | None,
    skipped: Mapping[str, str],
) -> Iterator[str]:
    for first in [*spectra.values()][:1]:
        position = f"RA {first.ra_deg:.7f}°, Dec {first.dec_deg:+.7f}° (ICRS)"
        yield f"Apparent flux at {position}, extracted by triflare {__version__}."
    if dm:
        yield f"Dedispersed at {dm:g} pc/cm^3, to the top of each observation's band."
    if folded:
        yield f"Folded at {folded.period_s:.12g} s. Phase 0 is the first step, at the barycentre."
        if any(folded.period_s < 2 * np.median(each.setup.step_s) for each in spectra.values()):
            yield "The period is under two steps, so each step averages most of the profile away."
    for name, spectrum in spectra.items():
        yield f"\n{printable(name)}\n{spectrum.notes}"
        if n_empty := np.isnan(curves[name].flux[:, 0]).sum():
            yield f"{n_empty} of its {len(spectrum.setup.mjd)} steps have no data at the position."
    for name, reason in skipped.items():
        yield f"\n{printable(name)}\nSkipped: {printable(reason)}"
