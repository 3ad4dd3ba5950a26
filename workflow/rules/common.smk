import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.utils import min_version

min_version("9.27")

WORKFLOW = Path(workflow.current_basedir.get_path_or_uri(secret_free=True)).absolute().parent
if (WORKFLOW / "triflare").is_dir():
    sys.path.insert(0, str(WORKFLOW))  # a checkout uses its own library; jobs inherit the path

from triflare.config.loading import load_config
from triflare.core.errors import InputError
from triflare.plan.rerun import rerun_key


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


def growing(base, per_input_gb=0):
    """A resource that follows the size of a job's inputs, and doubles with each retry."""
    return lambda wildcards, input, attempt: round(
        (base + per_input_gb * input.size_mb / 1024) * 2 ** (attempt - 1)
    )
