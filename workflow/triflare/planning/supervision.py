"""Hold the jobs of a run against the ledger of their results folder.

Snakemake has no hook that a module may use, and none between planning a job and deleting its old
outputs. But it evaluates every job's params before it decides what to run, so `tracked` gives each
rule a param that calls `Supervisor.context`. This is the one module that looks into Snakemake's
workflow object, which is why the dependency has an upper pin.
"""

import os
import sys
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from triflare.planning.locks import clear_dead_locks, lock_results
from triflare.planning.ownership import (
    PRODUCTS,
    JobFiles,
    Owner,
    require_apart,
    require_clear_way,
)
from triflare.planning.refusals import find_refusal

RETRIES = "TRIFLARE_RETRIES"  # Snakemake tells a job on a cluster its attempt, but not the limit


class JobContext(NamedTuple):
    """What a script needs to know of the run."""

    results: Path
    is_last_attempt: bool


@dataclass
class Supervisor:
    workflow: Any
    results: Path
    inputs: list[Path] = field(default_factory=list)  # the user's files, which are only read
    _jobs: dict[str, Any] = field(default_factory=dict)  # by first output
    _files: dict[Any, JobFiles] = field(default_factory=dict)  # by job

    def __post_init__(self) -> None:
        if self.workflow.is_main_process and self.workflow.modifier.is_main_snakefile():
            clear_dead_locks()

    @property
    def is_main_process(self) -> bool:
        """Not so in a job on a cluster, which reads the workflow again."""
        return bool(self.workflow.is_main_process)

    @property
    def runs_here(self) -> bool:
        """Whether the jobs run on this machine, and not on a cluster."""
        return bool(self.workflow.local_exec)

    @property
    def config_files(self) -> list[Path]:
        """None for a module, whose config is the other workflow's affair."""
        is_own = self.workflow.modifier.is_main_snakefile()
        return [Path(path) for path in self.workflow.configfiles if is_own and Path(path).is_file()]

    def group_between(self, first: str, last: str) -> str | None:
        """The group that the user gave two rules, which must then hold those between them."""
        groups = self.workflow.group_settings.overwrite_groups
        return groups.get(first) if groups.get(first) == groups.get(last) else None

    def context(self, output: Sequence[str], marker: object) -> JobContext:
        """For the job with these outputs. The first call reviews all with the param `marker`."""
        in_dag, first = self.workflow.dag.jobs, str(output[0])
        if self._jobs.get(first) not in in_dag:  # a checkpoint adds jobs, and replaces some
            known = set(self._jobs.values())
            own = [job for job in in_dag if job.rule.params.get("context") is marker]
            self._jobs = {str(job.output[0]): job for job in own}
            if self.workflow.is_main_process:
                self._files = {job: self._files[job] for job in own if job in self._files}
                self._review([job for job in own if job not in known])
        job = self._jobs.get(first)
        return JobContext(self.results, job is None or job.attempt > int(os.getenv(RETRIES, 0)))

    def keep_changed(self, output: Path) -> None:
        """Look again for changes to the files of the job with this first output."""
        if self._writes and (files := self._files.get(self._jobs.get(str(output)))):
            _say(files.keep_changed())

    def summaries(self, *, due: bool) -> list[JobFiles]:
        """The jobs that sum up the batch: those still to run, or all."""
        jobs = self.workflow.dag.needrun_jobs() if due else self._files
        found = (self._files.get(job) for job in jobs)
        return [files for files in found if files and "observations" in files.params]

    def remove_summaries(self, *, due: bool) -> None:
        for files in self.summaries(due=due):
            _say(files.remove([*files.outputs, *files.extras]))
            _remove_if_empty(files.outputs[0].parent / files.params["also_writes"][0])

    def failed_observations(self) -> set[str]:
        """The slugs of those whose jobs failed outright; none if others were left undone too."""
        failed = [
            job
            for each in self.workflow.scheduler.failed
            for job in (each.jobs if each.is_group() else [each])
        ]
        slugs = _slugs(failed)
        return slugs if slugs == _slugs(self.workflow.dag.needrun_jobs()) else set()

    def withdraw_skipped(self) -> dict[str, str]:
        """Clear away the notes of skipped observations, and return their reasons by slug."""
        reasons: dict[str, str] = {}
        for job, files in self._products():
            if reason := find_refusal(files.outputs):
                reasons.setdefault(job.wildcards.get("observation"), reason)
                _say(files.remove(files.outputs))
                _remove_if_empty(files.outputs[0].parent)
        return reasons

    def accept_dates(self, skipped: Container[str]) -> None:
        """Spare the next run reading the new products, which later jobs have shown to be sound."""
        for job, files in self._products():
            if self.workflow.dag.finished(job) and job.wildcards.get("observation") not in skipped:
                for path in filter(Path.exists, files.outputs):
                    files.ledger.accept_date(path)

    @property
    def _writes(self) -> bool:
        """Not so in a dry run, or one that only lists, draws or reports."""
        return self.workflow.executor_plugin is not None and not self.workflow.dryrun

    def _review(self, jobs: Iterable[Any]) -> None:
        """Refuse the run, or keep the user's changes and have every outdated job run again."""
        new = {job: JobFiles.of(job, self.results) for job in jobs}
        self._files |= new
        written = (path for files in new.values() for path in (*files.outputs, files.log))
        require_apart(self.results, self.inputs, written)
        if self._writes:
            lock_results(self.results)
            os.environ[RETRIES] = str(self.workflow.execution_settings.retries)
        owners = {job: files.owners() for job, files in new.items()}
        for job, files in new.items():
            if self.workflow.executor_plugin is not None:
                require_clear_way(owners[job])
            awaits_checkpoint = any("checkpoint_target" in path.flags for path in job.input)
            if not (awaits_checkpoint or files.is_current(owners[job])):
                self.workflow.dag.forcefiles.update(job.output)
        if self._writes:
            for job, files in new.items():
                _prepare(files, owners[job])

    def _products(self) -> Iterator[tuple[Any, JobFiles]]:
        folder = self.results / PRODUCTS
        return (each for each in self._files.items() if each[1].outputs[0].is_relative_to(folder))


def _prepare(files: JobFiles, owners: Mapping[Path, Owner]) -> None:
    if Owner.SHARED in owners.values():
        _say(files.keep_changed())
    for path, owner in owners.items():
        if owner is Owner.TRIFLARE and files.ledger.entry(path):
            files.ledger.accept_date(path)
        elif owner is Owner.TRIFLARE and path.suffix != ".h5":
            files.ledger.record(path)  # now, before the files that vouch for it are deleted


def _slugs(jobs: Iterable[Any]) -> set[str]:
    return {job.wildcards.get("observation") for job in jobs} - {None}


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        print(line, file=sys.stderr)
