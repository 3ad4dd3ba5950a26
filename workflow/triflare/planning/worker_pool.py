"""Hand a search's scripts to lasting workers, where Snakemake would start a Python for each."""

import atexit
import os
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from triflare.planning.worker import LAST_EXIT_CODE

_START = """
import contextlib, sys
with contextlib.suppress(KeyboardInterrupt):
    sys.path[:] = {path!r}
    from triflare.planning.worker import serve
    serve({descriptor})
"""
_idle: list["_Worker"] = []


class _Worker:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        code = _START.format(path=sys.path, descriptor=theirs.fileno())
        # The library runs its own threads, so those of BLAS would come on top of a job's share.
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", code], pass_fds=[theirs.fileno()], env=environment
            )
        atexit.register(self.stop)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


def start_worker() -> None:
    """Ahead of the first job, so that the library loads while Snakemake does."""
    _idle.append(_Worker())


def use_workers() -> None:
    """From now on, for each job on observations that needs no environment of its own."""
    from snakemake.script import PythonScript

    in_new_python = PythonScript.execute_script

    def execute(job: Any, script: str, edit: bool = False) -> None:
        is_stage = bool(job.wildcards.get("observation"))
        is_ours = job.params.get("rerun_key") and (is_stage or job.params.get("observations"))
        if not is_ours or job.conda_env or job.container_img or job.env_modules or job.shadow_dir:
            return in_new_python(job, script, edit)
        environment = os.environ | {"TMPDIR": job.resources.tmpdir, LAST_EXIT_CODE: "0"}
        succeeded, exit_code = _run(script, environment)
        if exit_code and is_stage:  # which then only notes how it died
            succeeded, _ = _run(script, environment | {LAST_EXIT_CODE: str(exit_code)})
        if not succeeded:
            raise subprocess.CalledProcessError(exit_code or 1, script)

    PythonScript.execute_script = execute


def _run(script: str, environment: dict[str, str]) -> tuple[bool, int]:
    """Whether the script succeeded, and the exit code of its worker if that died, or else 0."""
    worker = _take_worker()
    try:
        worker.connection.send((script, str(Path.cwd()), environment))
        succeeded = worker.connection.recv()
    except (EOFError, ConnectionError):
        return False, worker.process.wait() or 1
    if succeeded:
        _idle.append(worker)
    else:
        worker.stop()
    return succeeded, 0


def _take_worker() -> _Worker:
    with suppress(IndexError):
        while (worker := _idle.pop()).process.poll() is not None:
            pass
        return worker
    return _Worker()
