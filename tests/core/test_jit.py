import subprocess
import sys

HEAD = "from triflare.core.jit import kernel\n"


def test_a_kernel_is_compiled_again_only_when_one_that_it_calls_changes(tmp_path):
    (package := tmp_path / "toy").mkdir()
    (package / "outer.py").write_text(
        f"{HEAD}from toy.inner import value\n@kernel\ndef twice():\n    return 2 * value()\n"
    )

    def run(value):
        (package / "inner.py").write_text(f"{HEAD}@kernel\ndef value():\n    return {value}\n")
        code = "from toy.outer import twice; print(twice(), len(twice.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, text=True)

    assert [run(1), run(1), run(2)] == ["2 0\n", "2 1\n", "4 0\n"]
