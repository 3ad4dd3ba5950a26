"""What makes a job run again: its settings, and the library code that it reaches."""

import ast
import hashlib
import re
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
PIPELINE = PACKAGE / "pipeline.py"
IMPORT = re.compile(r"^\s*(?:from|import) triflare\.([\w.]+)(?: import (\([^)]*|.*))?", re.M)


def rerun_key(script: Path, *values: object) -> str:
    """A hash of `values`, the script and every library module that it imports, however deeply."""
    digest = hashlib.sha256(repr(values).encode())
    for path in sorted(source_files(script), key=lambda path: path.parts[-2:]):
        digest.update(_content(path))
    return digest.hexdigest()[:16]


def stamp_of(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]


def source_files(script: Path) -> set[Path]:
    found, waiting = {script}, [script]
    while waiting:
        new = _imported_files(waiting.pop()) - found
        found |= new
        waiting += new
    return found


@cache
def _imported_files(path: Path) -> set[Path]:
    """The library modules that a file imports, and the templates beside it if it names them."""
    if path.suffix != ".py":
        return set()
    text = _content(path).decode()
    if path == PIPELINE:  # what its functions import counts only for the files that use them
        text = re.sub(r"^ .*", "", text, flags=re.M)
    elif "triflare.pipeline" in text:
        text += _pipeline_code_used_by(text)
    files = set(path.with_name("templates").glob("*")) if '"templates"' in text else set()
    for module, names in IMPORT.findall(text):
        stem = PACKAGE.joinpath(*module.split("."))
        files.update((stem.with_suffix(".py"), stem / "__init__.py"))
        files.update(stem / f"{name}.py" for name in re.findall(r"\w+", names))
    return {file for file in files if file.is_file()}


def _pipeline_code_used_by(text: str) -> str:
    """The functions and methods of pipeline.py that `text` names, and those that they name."""
    unused, used = dict(_pipeline_functions()), [text]
    for code in used:
        used += [unused.pop(name) for name in _names_in(code) if name in unused]
    return "\n".join(used[1:])


@cache
def _pipeline_functions() -> dict[str, str]:
    nodes = ast.walk(ast.parse(_content(PIPELINE)))
    return {node.name: ast.unparse(node) for node in nodes if isinstance(node, ast.FunctionDef)}


@cache
def _names_in(code: str) -> list[str]:
    """Those that it imports, and those that follow a dot."""
    nodes = ast.walk(ast.parse(code))
    return [
        node.name if isinstance(node, ast.alias) else getattr(node, "attr", "") for node in nodes
    ]


@cache
def _content(path: Path) -> bytes:
    return path.read_bytes()
