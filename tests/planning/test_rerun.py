import re
import subprocess
import sys

import pytest

from triflare.planning.rerun import PACKAGE, source_files

SCRIPTS = PACKAGE.parent / "scripts"
STAGES = (
    "core ingest flag filters sky imaging closure detect measure classify sources report extract"
)
NOT_IN_A_SEARCH = {"simulate", "inject", "train", "evaluate", "paper"}
SEARCH_RULES = "".join(
    (PACKAGE.parent / f"rules/{name}.smk").read_text() for name in ("ingest", "search", "report")
)


@pytest.mark.parametrize("stage", re.findall(r"scripts/(\w+)\.py", SEARCH_RULES))
def test_the_key_covers_what_python_loads_and_a_job_starts_light(stage):
    script = SCRIPTS / f"{stage}.py"
    imports = re.findall(r"^from triflare.* import .*", script.read_text(), re.M)
    code = "\n".join([*imports, "import sys; print(*sys.modules)"])
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    own = [PACKAGE.parent.joinpath(*name.split(".")).with_suffix(".py") for name in loaded]
    assert {path for path in own if path.is_file()} <= source_files(script)
    assert not {"torch", "pyuvdata", "matplotlib", "pandas", "snakemake"} & set(loaded)


def test_a_job_depends_on_its_own_stage_of_the_pipeline_and_a_whole_search_on_all():
    stages = "sky/phasing/gains imaging/chunk_search detect/scoring measure/veto classify/network"
    modules = [PACKAGE / f"{name}.py" for name in stages.split()]
    for index, script in enumerate(("sky", "imaging", "detect", "measure", "classify")):
        reached = source_files(SCRIPTS / f"{script}.py")
        assert modules[index] in reached and not reached & set(modules[index + 1 :])
    for script in ("recover", "sensitivity", "depth_sky"):
        assert set(modules) <= source_files(SCRIPTS / f"{script}.py")


@pytest.mark.parametrize("stage", STAGES.split())
def test_a_stage_imports_no_later_one_and_nothing_beside_the_search(stage):
    later = set(STAGES.partition(stage)[2].split()) | NOT_IN_A_SEARCH
    for module in (PACKAGE / stage).rglob("*.py"):
        reached = {path.relative_to(PACKAGE).parts[0] for path in source_files(module)}
        assert not reached & later, module
