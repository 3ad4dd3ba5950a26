"""An installed package runs with no checkout, no network and no right to write to itself."""

import shutil
import sysconfig
from pathlib import Path

import pytest
from numba.core.caching import UserWideCacheLocator

PIP = ("-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--no-compile")


def install(shell, folder, source):
    """A new environment that borrows the dependencies of this one; the package's folder in it."""
    shell("python", "-m", "venv", "--without-pip", folder)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    shell(folder / "bin/python", *PIP, "--ignore-installed", source)
    return site / "triflare"


def contents(package):
    files = (path for path in package.rglob("*") if path.is_file())
    return {path.relative_to(package): path.read_bytes() for path in files}


def lend_kernels(source, package, cache):
    """Put the compiled kernels of `source` in a user's cache for `package`, all but ingest's."""
    for compiled in source.rglob("*.nb[ic]"):
        if not compiled.name.startswith("batches."):
            module = package / compiled.parents[1].relative_to(source) / "any.py"
            folder = cache / "numba" / UserWideCacheLocator.get_suitable_cache_subpath(module)
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(compiled, folder)


@pytest.fixture(scope="module")
def from_wheel(checkout, shell, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shell("python", "-m", "build", "--no-isolation", "--outdir", folder, checkout)
    return folder / "env", install(shell, folder / "env", *folder.glob("*.whl"))


def test_git_installs_what_the_wheel_does(checkout, from_wheel, shell, tmp_path):
    git = ("git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.org")
    for command in ("init", "add .", "commit --message all"):
        shell(*git, *command.split())
    files = contents(install(shell, tmp_path, f"git+file://{checkout}"))
    assert files == contents(from_wheel[1])
    assert Path("workflow/schemas/config.schema.yaml") in files


def test_a_read_only_install_searches_offline(
    from_wheel, observation, undisturbed, shell, isolated, candidates, tmp_path
):
    (environment, package), home = from_wheel, tmp_path / "home"
    lend_kernels(Path(__file__).parents[2] / "workflow/triflare", package, home)
    script = f'mount --bind -o ro "{environment}" "{environment}" && exec "$@"'
    search = (environment / "bin/triflare", "search", observation, "--out", "out", "--closure-only")
    variables = {"HOME": home, "XDG_CACHE_HOME": home, "PYTHONPATH": ""}
    shell(*isolated, "bash", "-c", script, "-", *search, cwd=tmp_path, **variables)
    assert candidates(tmp_path / "out") == candidates(undisturbed)
    assert any(home.rglob("batches.*.nbi"))  # the compiled kernels are kept for the next search
