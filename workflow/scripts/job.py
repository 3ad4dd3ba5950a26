"""What every script shares: the `snakemake` object, its log, and refusals."""

import logging
import os
import resource
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path

from __main__ import snakemake
from triflare.core.errors import InputError
from triflare.planning.locks import hold_lock
from triflare.planning.refusals import find_refusal, write_refusal

__all__ = ["logged", "search_stage", "show_progress", "snakemake"]

# The library runs its own threads, so those of BLAS would come on top of the job's share.
os.environ.update(OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS=str(snakemake.threads))
os.environ.update(TQDM_POSTFIX=snakemake.wildcards.get("observation", ""))  # names each bar
CRASHES = {-each: each.name for each in (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT)}
log = logging.getLogger("triflare")


@contextmanager
def logged() -> Iterator[None]:
    """Send all output to the job's log, except progress bars and the reason for a failure."""
    terminal = os.fdopen(os.dup(2), "w", buffering=1)
    with Path(snakemake.log[0]).open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    logging.basicConfig(stream=sys.stderr, format="%(asctime)s %(levelname)s %(message)s")
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
    log.info("%s on %d threads: %s", snakemake.rule, snakemake.threads, dict(snakemake.params))
    if terminal.isatty():
        sys.stderr = terminal
    hold_lock(snakemake.log[0], wait=True)  # the same job of a killed run may still be writing
    start = time.monotonic()
    try:
        yield
    except Exception as error:
        log.exception("failed")
        print(_describe(error), file=terminal)
        sys.exit(1)
    processes = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak_mb = max(resource.getrusage(who).ru_maxrss for who in processes) / 1024
    log.info("done in %.2f s, with at most %.0f MB", time.monotonic() - start, peak_mb)


def search_stage(work: Callable[[], None]) -> None:
    """Run one observation's stage. If it cannot be done, its output is the reason why."""
    output = Path(snakemake.output[0])
    with logged():
        if reason := find_refusal(snakemake.input):
            return write_refusal(output, reason)
        # A process of its own, because a damaged file can crash the C libraries that read it.
        attempt = get_context("fork").Process(target=_attempt, args=(work, output))
        attempt.start()
        attempt.join()
        if crash := CRASHES.get(attempt.exitcode or 0):
            write_refusal(output, f"{snakemake.rule} crashed with {crash}; is the file damaged?")
        elif attempt.exitcode:  # killed: the job fails, so that a retry asks for more
            raise ChildProcessError(f"exit code {attempt.exitcode}, as when memory runs out")


def show_progress() -> bool:
    """Whether this job may draw progress bars: there is one terminal, so one job at a time."""
    return sys.stderr.isatty() and hold_lock("terminal", wait=False)


def _attempt(work: Callable[[], None], output: Path) -> None:
    try:
        work()
    except Exception as error:
        log.exception("failed")
        write_refusal(output, _describe(error))


def _describe(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    cause = " ".join(f"{type(error).__name__}: {error}".split())
    return f"{snakemake.rule} failed with {cause} (see {Path(snakemake.log[0]).absolute()})"
