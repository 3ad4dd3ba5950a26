"""What every script shares: the `snakemake` object, its log, and refusals."""

import logging
import os
import resource
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from __main__ import snakemake
from triflare.core.errors import InputError
from triflare.plan.locks import hold_lock
from triflare.plan.refusals import find_refusal, write_refusal

__all__ = ["logged", "search_stage", "show_progress", "snakemake"]

# The library runs its own threads, so those of BLAS would come on top of the job's share.
os.environ.update(OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS=str(snakemake.threads))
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
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    log.info("done in %.2f s, with at most %.0f MB", time.monotonic() - start, peak_mb)


def search_stage(work: Callable[[], None]) -> None:
    """Run one observation's stage. If it cannot be done, its output is the reason why."""
    with logged():
        reason = find_refusal(snakemake.input) or _attempt(work)
        if reason:
            write_refusal(Path(snakemake.output[0]), reason)


def show_progress() -> bool:
    """Whether this job may draw progress bars: there is one terminal, so one job at a time."""
    return sys.stderr.isatty() and hold_lock("terminal", wait=False)


def _attempt(work: Callable[[], None]) -> str | None:
    try:
        work()
    except MemoryError:
        raise  # a retry asks for more
    except Exception as error:
        log.exception("refused")
        return _describe(error)
    return None


def _describe(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    cause = " ".join(f"{type(error).__name__}: {error}".split())
    return f"{snakemake.rule} failed with {cause} (see {Path(snakemake.log[0]).absolute()})"
