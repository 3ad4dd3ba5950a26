import subprocess
import sys

from numba import config

from triflare.core.jit import kernel

HEAD = "from triflare.core.jit import kernel\n"
# A change in `inner` reaches the kernel through a call, or as a constant by one route or another.
ROUTES = {
    "kernel": ("from toy.inner import value", "value()"),
    "constant": ("from toy.inner import VALUE", "VALUE"),
    "attribute": ("from toy import inner", "inner.VALUE"),
    "derived": ("from toy.middle import DERIVED", "DERIVED"),
}


def test_a_kernel_is_compiled_again_only_when_something_that_it_imports_changes(tmp_path):
    (package := tmp_path / "toy").mkdir()
    (package / "middle.py").write_text("import toy.inner\nDERIVED = 1 * toy.inner.VALUE\n")
    for name, (imports, value) in ROUTES.items():
        source = f"{HEAD}{imports}\n@kernel\ndef twice():\n    return 2 * {value}\n"
        (package / f"{name}.py").write_text(source)
    report = "from toy.{} import twice; print(twice(), len(twice.stats.cache_hits))"
    code = "\n".join(map(report.format, ROUTES))

    def run(value):
        source = f"{HEAD}VALUE = {value}\n@kernel\ndef value():\n    return VALUE\n"
        (package / "inner.py").write_text(source)
        printed = subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, text=True)
        return set(printed.splitlines())

    assert [run(1), run(1), run(2)] == [{"2 0"}, {"2 1"}, {"4 0"}]


def test_other_packages_kernels_keep_their_own_cache_locators():
    kernel(lambda: 1)
    assert "triflare" not in config.CACHE_LOCATOR_CLASSES


def test_a_kernel_compiled_again_is_not_taken_for_its_copy_inside_another(tmp_path):
    (tmp_path / "nested.py").write_text(
        "import numpy as np\n"
        "from triflare.core.jit import kernel\n"
        "inner = kernel(lambda n: np.ones(n))\n"
        "@kernel\n"
        "def outer(n):\n"
        "    return inner(n)[0]\n"
    )

    def run(calls):
        code = f"from nested import *; print({calls})"
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)

    assert run("inner(1), outer(1)") == "[1.] 1.0\n"
    (index,) = tmp_path.rglob("*lambda*.nbi")
    index.unlink()  # as when two jobs write it at once
    assert run("outer(1), inner(1)") == run("outer(1), inner(1)") == "1.0 [1.]\n"
