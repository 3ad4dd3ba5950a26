import os
import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

WORKFLOW = Path(workflow.current_basedir.get_path_or_uri(secret_free=True)).absolute().parent
if (WORKFLOW / "triflare").is_dir():  # a checkout and its jobs use the checkout's library
    sys.path.insert(0, str(WORKFLOW))
    search_path = [str(WORKFLOW), os.environ.get("PYTHONPATH")]
    os.environ.update(PYTHONPATH=os.pathsep.join(filter(None, search_path)))

from triflare.config.loading import load_config
from triflare.core.errors import InputError
from triflare.planning.rerun import PACKAGE, rerun_key


def checked(read, *arguments):
    """Call `read`, and end with one line if the user's input is at fault."""
    try:
        return read(*arguments)
    except InputError as error:
        sys.exit(str(error))


CONFIG = checked(load_config, config)
RESULTS = Path(CONFIG.results)
LOGS = RESULTS / "logs"
ENVIRONMENT = str(WORKFLOW.parent / "envs" / "triflare.yaml")


def tracked(script, **params):
    """A rule's params, and a key that reruns it when they or its script's library code change."""
    return {**params, "rerun_key": rerun_key(WORKFLOW / "scripts" / script, params)}


def retried(amount, attempt):
    return round(amount * 2 ** (attempt - 1))


def growing(base, per_input_gb=0):
    """A resource that follows the size of a job's inputs, and doubles with each retry."""
    return lambda wildcards, input, attempt: retried(
        base + per_input_gb * input.size_mb / 1024, attempt
    )
