"""Choosing between the CPU and a GPU."""

from ctypes.util import find_library
from functools import cache

from triflare.core.errors import InputError


def choose_device(requested: str) -> str:
    """Turn `auto`, `cpu` or `cuda` into the device to use, `cpu` or `cuda`."""
    if requested != "cpu" and _has_gpu():
        return "cuda"
    if requested == "cuda":
        raise InputError("device is cuda, but PyTorch finds no GPU here; use auto or cpu")
    return "cpu"


@cache
def _has_gpu() -> bool:
    if find_library("cuda") is None:  # no driver, so spare the seconds that importing torch takes
        return False
    import torch

    return torch.cuda.is_available()
