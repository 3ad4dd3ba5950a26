"""A process that runs one job's script after another, and so loads the library only once.

Loading takes over a second, which is longer than most stages take on a small file.
"""

import gc
import os
import runpy
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection

# Set only in a worker: 0, or the exit code of the worker that died of this same job.
LAST_EXIT_CODE = "TRIFLARE_LAST_EXIT_CODE"
# What it loads while it waits for its first job, the surest to be needed first.
_LOADED_AHEAD = (
    "snakemake.logging",
    "triflare.pipeline",
    "triflare.ingest.formats.ms",
    "triflare.sky.survey",
    "triflare.measure.measurements",
    "triflare.report.batch",
    "triflare.imaging.product",
    "triflare.report.picture",
)


def serve(descriptor: int) -> None:
    """Run each script that this connection names, and answer whether it succeeded."""
    with Connection(descriptor) as connection, suppress(EOFError, ConnectionError):
        gc.disable()  # loading makes many objects and no garbage
        for name in _LOADED_AHEAD:
            if not connection.poll():
                import_module(name)
        gc.enable()
        while True:
            gc.freeze()
            connection.send(_run(*connection.recv()))


def _run(script: str, folder: str, environment: dict[str, str]) -> bool:
    """As a new Python would, and leave this one as it was."""
    os.chdir(folder)
    os.environ.update(environment)
    tempfile.tempdir = None
    search_path, stderr, streams = list(sys.path), sys.stderr, {1: os.dup(1), 2: os.dup(2)}
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as stop:
        return not stop.code
    except KeyboardInterrupt:
        return False
    finally:
        sys.path[:], sys.stderr = search_path, stderr
        sys.modules.pop("job", None)  # the scripts' shared module belongs to one job
        gc.collect()  # which closes any file that it left open
        for number, copy in streams.items():
            os.dup2(copy, number)
            os.close(copy)
    return True
