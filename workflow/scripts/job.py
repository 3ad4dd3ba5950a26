"""What every script shares: the `snakemake` object, its log, its ledger entries, and refusals."""

import logging
import os
import resource
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partialmethod
from multiprocessing import get_context
from typing import TextIO

from __main__ import snakemake
from triflare.core.errors import InputError
from triflare.core.products import stamp_product
from triflare.planning.jobs import REPLACED
from triflare.planning.locks import hold_lock, release_locks
from triflare.planning.ownership import JobFiles
from triflare.planning.refusals import FAILED, find_refusal, write_refusal
from triflare.planning.worker import LAST_EXIT_CODE

__all__ = ["logged", "search_stage", "show_progress", "snakemake"]

# The library runs its own threads, so those of BLAS would come on top of the job's share.
os.environ.update(OPENBLAS_NUM_THREADS="1")
CONTEXT = snakemake.params.context
FILES = JobFiles.of(snakemake, CONTEXT.results)
log = logging.getLogger("triflare")


@contextmanager
def logged() -> Iterator[None]:
    """Run a job: its output goes to its log, and what it writes is entered in the ledger."""
    # The same job of a killed run may still be writing.
    hold_lock(CONTEXT.results, FILES.ledger.name(FILES.log), wait=True)
    with _output_in_log() as terminal:
        start = time.monotonic()
        try:
            if extras := FILES.extras:
                terminal.writelines(f"{line}\n" for line in FILES.remove(extras))
            yield
            FILES.record()
        except Exception as error:
            log.exception("failed")
            print(_describe(error), file=terminal)
            sys.exit(1)
        processes = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
        peak_mb = max(resource.getrusage(who).ru_maxrss for who in processes) / 1024
        log.info("done in %.2f s, with at most %.0f MB", time.monotonic() - start, peak_mb)


def search_stage(work: Callable[[], None]) -> None:
    """Run one observation's stage. If it is skipped, its outputs are a note of the reason.

    A fault of the input skips it at once. Any other failure fails the job, so that it is tried
    again with more memory, and skips the observation only when no attempt is left.
    """
    with logged():
        reason = find_refusal(FILES.inputs) or (REPLACED if len(FILES.raw_data) > 1 else "")
        if not reason:
            reason = _attempt(work)
            if reason.startswith(FAILED) and not CONTEXT.is_last_attempt:
                sys.exit(reason)
        for output in FILES.outputs:
            if reason:
                write_refusal(output, reason)
            elif output.suffix == ".h5":
                stamp_product(output, FILES.stamp, FILES.params, FILES.ledger.stamps(FILES.inputs))


def show_progress() -> bool:
    """Whether this job may draw progress bars: there is one terminal, so one job at a time."""
    from tqdm import tqdm

    name = snakemake.wildcards.get("observation", "")  # beside each bar
    tqdm.__init__ = partialmethod(vars(tqdm)["__init__"], postfix=name)  # type: ignore
    return sys.stderr.isatty() and hold_lock(CONTEXT.results, "terminal", wait=False)


@contextmanager
def _output_in_log() -> Iterator[TextIO]:
    """Yield the terminal, which then gets only progress bars and the reason for a failure."""
    terminal = os.fdopen(os.dup(2), "w", buffering=1)
    FILES.ledger.forget(FILES.log)
    _redirect(str(FILES.log))
    logging.basicConfig(stream=sys.stderr, format="%(asctime)s %(levelname)s %(message)s")
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
    log.info("%s on %d threads: %s", snakemake.rule, snakemake.threads, FILES.params)
    if terminal.isatty():
        sys.stderr = terminal
    try:
        yield terminal
    finally:
        with suppress(OSError):  # the disk may be full
            sys.stdout.flush()
            _redirect(os.devnull)
            FILES.ledger.record(FILES.log)
        release_locks(CONTEXT.results)


def _redirect(path: str) -> None:
    with open(path, "a") as file:  # noqa: PTH123
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)


def _attempt(work: Callable[[], None]) -> str:
    """Why the work could not be done, or "". Its process may die: a worker's death is reported by
    the next worker, and otherwise the work gets a process of its own."""
    if LAST_EXIT_CODE in os.environ:
        exit_code = int(os.environ[LAST_EXIT_CODE])
        return _death(exit_code) if exit_code else _try(work)
    context = get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=lambda: sender.send(_try(work)))
    process.start()
    process.join()
    return receiver.recv() if receiver.poll() else _death(process.exitcode or 0)


def _try(work: Callable[[], None]) -> str:
    try:
        work()
    except Exception as error:
        log.exception("failed")
        return _describe(error)[:4000]  # fits in a pipe
    return ""


def _death(exit_code: int) -> str:
    if exit_code == -signal.SIGKILL:
        return _failure("was killed, as when memory runs out")
    if exit_code < 0:
        return _failure(f"crashed with {signal.Signals(-exit_code).name}")
    return _failure(f"ended with status {exit_code}")


def _describe(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    return _failure("raised " + " ".join(f"{type(error).__name__}: {error}".split()))


def _failure(how: str) -> str:
    return f"{FAILED}{snakemake.rule} {how} (see {FILES.log.absolute()})"


# A job that only passes on a refusal ends here, before its script loads its stage.
if snakemake.wildcards.get("observation") and find_refusal(FILES.inputs):
    search_stage(lambda: None)
    sys.exit()
