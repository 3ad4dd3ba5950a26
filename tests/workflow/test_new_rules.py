"""A rule comes under the ledger through `tracked` alone, behind a checkpoint too."""

import shutil
from pathlib import Path

WORKFLOW = Path(__file__).parents[2] / "workflow"
SCRIPT = f"""
import sys
sys.path.append({str(WORKFLOW / "scripts")!r})
from job import logged, snakemake
with logged(), open(snakemake.output[0], "w") as file:
    file.write("".join(open(path).read() for path in snakemake.input) + snakemake.params.text)
"""
RULE = """
{kind} {name}:
    input: {input}
    output: RESULTS / "{name}.txt"
    log: LOGS / "{name}.log"
    conda: ENVIRONMENT
    params: **tracked(Path("join.py").absolute(), text={text})
    script: "join.py"
"""
BEHIND = "lambda _: [checkpoints.first.get().output[0], RESULTS / 'second.txt']"
SNAKEFILE = (
    f"include: '{WORKFLOW}/rules/common.smk'\n"
    + RULE.format(kind="rule", name="last", input=BEHIND, text="'c'")
    + RULE.format(kind="checkpoint", name="first", input="[]", text="'a'")
    + RULE.format(kind="rule", name="second", input="[]", text="str(CONFIG.seed)")
)


def test_a_new_rule_is_current_outdated_and_guarded_like_any_other(shell, tmp_path):
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    (tmp_path / "join.py").write_text(SCRIPT)
    second, last = tmp_path / "results/second.txt", tmp_path / "results/last.txt"
    shell("snakemake", "-c1", cwd=tmp_path)
    assert last.read_text() == "a0c"
    assert "Nothing to be done" in shell("snakemake", "-c1", cwd=tmp_path).stderr
    shutil.rmtree(tmp_path / ".snakemake")
    second.write_text("mine")
    for option in ("--dry-run", "--summary", "--dag"):  # these only look
        shell("snakemake", option, cwd=tmp_path)
    assert not list(tmp_path.rglob("*.kept-*"))
    shell("snakemake", "-c1", "--config", "seed=1", cwd=tmp_path)
    assert last.read_text() == "a1c"
    assert [path.read_text() for path in tmp_path.rglob("*.kept-*")] == ["mine"]
