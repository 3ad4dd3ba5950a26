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
