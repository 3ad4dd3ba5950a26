"""Decide whose the files in a job's way are, before Snakemake deletes them to run the job."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from triflare.core.errors import InputError
from triflare.core.kept import kept_names
from triflare.planning import unlisted
from triflare.planning.ledger import STATE, Ledger, digest_of
from triflare.planning.refusals import find_refusal
from triflare.planning.rerun import stamp_of

PRODUCTS = "products"
OWN_FOLDERS = (PRODUCTS, "logs", "candidate_pictures", "recovery", STATE, ".snakemake")


class Owner(Enum):
    NOBODY = auto()  # there is no such file
    TRIFLARE = auto()  # wrote it, and it is unchanged: it may be replaced
    SHARED = auto()  # triflare wrote it, but it may have been changed: a copy is kept
    USER = auto()  # it stays, and the run is refused


@dataclass(frozen=True)
class JobFiles:
    """What one job reads and writes, in a folder with a ledger."""

    ledger: Ledger
    inputs: tuple[Path, ...]
    outputs: tuple[Path, ...]
    log: Path
    params: Mapping[str, Any]

    @classmethod
    def of(cls, job: Any, results: Path) -> "JobFiles":
        """From anything with a rule's `input`, `output`, `log` and `params`."""
        inputs, outputs = (tuple(Path(str(p)) for p in paths) for paths in (job.input, job.output))
        params = {name: value for name, value in job.params.items() if name != "context"}
        return cls(Ledger(results), inputs, outputs, Path(str(job.log[0])), params)

    @property
    def stamp(self) -> str:
        """Changes with the job's settings, code and raw data, and with those of earlier jobs."""
        return stamp_of(self.params, self.ledger.stamps(self.inputs))

    @property
    def raw_data(self) -> set[str]:
        """The states of the observation that the job rests on: one, unless it was replaced."""
        if "fingerprints" in self.params:
            return {stamp_of(self.params["fingerprints"])}
        return {entry.raw_data for entry in map(self.ledger.entry, self.inputs) if entry} - {""}

    @property
    def extras(self) -> list[Path]:
        """The outputs that a rule cannot list, such as pictures.

        Its param `also_writes` gives their folder, from the first output's, and a pattern of names.
        """
        if "also_writes" not in self.params:
            return []
        name, pattern = self.params["also_writes"]
        folder = self.outputs[0].parent / name
        found = [path for path in folder.glob("*") if re.fullmatch(pattern, path.name)]
        return sorted({*found, *self.ledger.listed_in(folder)} - {*self.outputs})

    def owners(self) -> dict[Path, Owner]:
        return {path: self._owner(path) for path in (*self.outputs, *self.extras, self.log)}

    def is_current(self, owners: Mapping[Path, Owner]) -> bool:
        """Whether the job's last results stand. A deleted output is Snakemake's to decide on."""
        stamp = self.stamp
        return (
            all(made_from == stamp for made_from in self.ledger.stamps(self.outputs).values())
            and all(owners[path] in (Owner.NOBODY, Owner.TRIFLARE) for path in self.outputs)
            and all(owners[path] is Owner.TRIFLARE for path in self.extras)
        )

    def keep_changed(self) -> list[str]:
        """Copy what is not triflare's alone; a line about each new copy."""
        owners = self.owners()
        changed = [path for path in owners if owners[path] in (Owner.SHARED, Owner.USER)]
        return [line for path in changed if (line := keep_copy(path))]

    def remove(self, paths: Iterable[Path]) -> list[str]:
        """Delete some of the job's files without losing a change; a line about each copy."""
        lines = self.keep_changed()
        for path in paths:
            if not path.is_dir():
                path.unlink(missing_ok=True)
                self.ledger.forget(path)
        return lines

    def record(self, *, lasting: bool = True) -> None:
        """Enter the outputs in the ledger. A refusal never lasts: the next run tries again."""
        stamp = self.stamp if lasting and not find_refusal(self.outputs) else ""
        for path in filter(Path.exists, (*self.outputs, *self.extras)):
            self.ledger.record(path, stamp, min(self.raw_data, default=""))

    def _owner(self, path: Path) -> Owner:
        if not os.path.lexists(path):
            return Owner.NOBODY
        if self.ledger.entry(path):
            return Owner.TRIFLARE if self.ledger.is_intact(path) else Owner.SHARED
        if path == self.log:  # an empty one is left by a full disk
            empty = path.is_file() and not path.is_symlink() and not path.stat().st_size
            return Owner.TRIFLARE if empty or unlisted.is_log(path) else Owner.USER
        has_run = unlisted.is_log(self.log)
        in_products = path.is_relative_to(self.ledger.results / PRODUCTS)
        if unlisted.is_product(path):
            return Owner.TRIFLARE if has_run or in_products else Owner.SHARED
        if not (has_run or unlisted.holds_a_run(self.ledger.results / self._top_folder(path))):
            return Owner.USER
        return Owner.TRIFLARE if unlisted.is_unchanged_summary(path) else Owner.SHARED

    def _top_folder(self, path: Path) -> str:
        """Where the record of the run that wrote `path` would lie, within the results."""
        top, *rest = Path(self.ledger.name(path)).parts
        return top if rest and top not in (PRODUCTS, "candidate_pictures") else ""


def require_clear_way(owners: Mapping[Path, Owner]) -> None:
    for path, owner in owners.items():
        if owner is Owner.USER:
            _refuse(path)
        if owner is Owner.NOBODY:
            _require_folder(path.parent)


def copy_into_results(written: Path, results: Path, emptied: str) -> None:
    """Copy a folder's files, replacing only those that the ledger shows to be triflare's and
    unchanged. Earlier such files in the subfolder `emptied` go."""
    from triflare.core.products import atomic_path

    ledger = Ledger(results)
    new = {results / path.relative_to(written): path for path in written.rglob("*.*")}
    for path in new:
        if not os.path.lexists(path):
            _require_folder(path.parent)
        elif not ledger.is_intact(path):
            _refuse(path)
    for old in filter(ledger.is_intact, ledger.listed_in(results / emptied)):
        old.unlink()
        ledger.forget(old)
    for path, source in new.items():
        with atomic_path(path) as partial:
            shutil.copyfile(source, partial)
        ledger.record(path)


def require_apart(results: Path, inputs: Sequence[Path], written: Iterable[Path] = ()) -> None:
    """Refuse results that would lie in an input or around one, through links too."""
    own = [results / name for name in OWN_FOLDERS]
    resolved = {Path(os.path.realpath(path)): path for path in inputs}
    around = {folder: path for real, path in resolved.items() for folder in real.parents}
    if inside := _first_holder(results, resolved):
        raise InputError(f"{inside}: the results lie inside this input, which is never written to")
    for path in (*own, *written):
        if clash := _first_holder(path, resolved) or around.get(Path(os.path.realpath(path))):
            raise InputError(
                f"{clash}: this input lies where triflare writes {path.absolute()}; "
                "choose another results folder"
            )
    for folder in own:
        _require_folder(folder)


def keep_copy(path: Path) -> str | None:
    """Copy a file to NAME.kept-N.SUFFIX beside it and say so, unless such a copy exists."""
    digest = digest_of(path)
    for copy in kept_names(path):
        if not os.path.lexists(copy):
            break
        if digest_of(copy) == digest:
            return None
    if path.is_dir() and not path.is_symlink():
        shutil.copytree(path, copy, symlinks=True)
    else:
        shutil.copy2(path, copy, follow_symlinks=False)
    return f"{path.absolute()} may have been changed since it was written; kept as {copy.name}"


def _first_holder(path: Path, inputs: Mapping[Path, Path]) -> Path | None:
    real = Path(os.path.realpath(path))
    return next((inputs[place] for place in (real, *real.parents) if place in inputs), None)


def _require_folder(folder: Path) -> None:
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    if not nearest.is_dir():
        _refuse(nearest)


def _refuse(path: Path) -> None:
    raise InputError(
        f"{path.absolute()} is in the way, and triflare did not write it; "
        "move it, or choose another results folder"
    )
