"""Choosing between the CPU and a GPU. PyTorch, which drives a GPU, is an optional extra."""

from ctypes.util import find_library
from functools import cache
from importlib.util import find_spec

from triflare.core.errors import InputError


def require_torch(purpose: str) -> None:
    if find_spec("torch") is None:
        raise InputError(f"{purpose} needs PyTorch, which is not installed: pip install torch")


def choose_device(requested: str) -> str:
    """Turn `auto`, `cpu` or `cuda` into the device to use, `cpu` or `cuda`."""
    if requested != "cpu" and _has_gpu():
        return "cuda"
    if requested == "cuda":
        require_torch("device: cuda")
        raise InputError("device is cuda, but PyTorch finds no GPU here; use auto or cpu")
    return "cpu"


@cache
def _has_gpu() -> bool:
    # Without a driver, spare the seconds that importing torch takes.
    if find_spec("torch") is None or find_library("cuda") is None:
        return False
    import torch

    return torch.cuda.is_available()
