"""Locks that end with their process, however it ends. A file system without them goes without."""

import fcntl
import os
import socket
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from triflare.core.errors import InputError
from triflare.planning.ledger import STATE

SNAKEMAKE_STATE = Path(".snakemake")


def lock_results(results: Path) -> None:
    """Be the only run that writes to this folder, for the rest of this process."""
    descriptor = _descriptor(results.resolve() / STATE / "run.lock")
    with suppress(OSError):
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError) as error:
            raise InputError(
                f"{results.resolve()}: another run is writing here; "
                "wait for it, or choose another results folder"
            ) from error


def hold_lock(results: Path, name: str, *, wait: bool) -> bool:
    """Take a lock among a folder's jobs until `release_locks`; False if that fails."""
    with suppress(OSError):
        mode = fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB
        descriptor = _descriptor(results / STATE / "jobs.lock")
        fcntl.lockf(descriptor, mode, 1, zlib.crc32(os.fsencode(name)))
        return True
    return False


def release_locks(results: Path) -> None:
    """All that `hold_lock` took."""
    with suppress(OSError):
        fcntl.lockf(_descriptor(results / STATE / "jobs.lock"), fcntl.LOCK_UN)


def clear_dead_locks() -> None:
    """Remove Snakemake's locks that a killed run on this host has left, unless a run is alive."""
    host = socket.gethostname().encode()
    with suppress(OSError):
        # Every live run shares this lock. Its file names the last one's host.
        runs = _descriptor(SNAKEMAKE_STATE.absolute() / "triflare.runs.lock")
        with suppress(BlockingIOError):
            fcntl.lockf(runs, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.pread(runs, 256, 0).strip() == host:
                for lock in SNAKEMAKE_STATE.glob("locks/*.lock"):
                    lock.unlink()
        fcntl.lockf(runs, fcntl.LOCK_SH)
        os.pwrite(runs, host.ljust(256), 0)


@cache
def _descriptor(path: Path) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    return os.open(path, os.O_CREAT | os.O_RDWR, 0o666)
