"""Locks that end with their process, however it ends. A file system without them goes without."""

import fcntl
import os
import socket
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

STATE = Path(".snakemake")


def hold_lock(name: str, *, wait: bool) -> bool:
    """Take a lock for the rest of this process; False if that fails."""
    with suppress(OSError):
        mode = fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB
        fcntl.lockf(_descriptor("jobs.lock"), mode, 1, zlib.crc32(os.fsencode(name)))
        return True
    return False


def clear_dead_locks() -> None:
    """Remove the lock files that a killed run on this host has left, unless a run is alive."""
    host = socket.gethostname().encode()
    with suppress(OSError):
        runs = _descriptor("runs.lock")  # every live run shares it; it names the last one's host
        with suppress(BlockingIOError):
            fcntl.lockf(runs, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.pread(runs, 256, 0).strip() == host:
                for lock in STATE.glob("locks/*.lock"):
                    lock.unlink()
        fcntl.lockf(runs, fcntl.LOCK_SH)
        os.pwrite(runs, host.ljust(256), 0)


@cache
def _descriptor(name: str) -> int:
    STATE.mkdir(exist_ok=True)
    return os.open(STATE / f"triflare.{name}", os.O_CREAT | os.O_RDWR, 0o666)
