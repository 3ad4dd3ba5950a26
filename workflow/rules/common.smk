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

from triflare.config.loading import load_config, read_config_file
from triflare.core.errors import InputError
from triflare.planning.rerun import PACKAGE, rerun_key
from triflare.planning.supervision import Supervisor


def checked(read, *arguments):
    """Call `read`, and end with one line if the user's input is at fault."""
    try:
        return read(*arguments)
    except (InputError, OSError) as error:
        sys.exit(str(error))


CONFIG = checked(load_config, config)
RESULTS = Path(CONFIG.results)
LOGS = RESULTS / "logs"
ENVIRONMENT = str(WORKFLOW.parent / "envs" / "triflare.yaml")
SUPERVISOR = Supervisor(workflow, RESULTS)
for config_file in SUPERVISOR.config_files:  # Snakemake's own reader lets a repeated key pass
    checked(read_config_file, config_file)


def job_context(wildcards, output):
    return checked(SUPERVISOR.context, output, job_context)


def tracked(script, **params):
    """A rule's params, with two that put it under the ledger.

    It then reruns when its params, its script's library code, its inputs or its outputs change,
    and it never costs the user a file.
    """
    key = rerun_key(WORKFLOW / "scripts" / script, params)
    return {**params, "rerun_key": key, "context": job_context}


def keeping_changes(table, resource):
    """A resource that first keeps what the user saved over a summary while the run went on.

    Resources are the last thing that Snakemake evaluates before it deletes a job's old outputs.
    """

    def evaluate(wildcards, input, attempt):
        SUPERVISOR.keep_changed(table)
        return resource(wildcards, input, attempt)

    return evaluate


def retried(amount, attempt):
    return round(amount * 2 ** (attempt - 1))


def growing(base, per_input_gb=0):
    """A resource that follows the size of a job's inputs, and doubles with each retry."""
    return lambda wildcards, input, attempt: retried(
        base + per_input_gb * input.size_mb / 1024, attempt
    )
