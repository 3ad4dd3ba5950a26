"""`closure_sums` in PyTorch, for arrays so large that a GPU pays."""

import numpy as np
import torch
from numpy.typing import NDArray

from triflare.closure.eigenvalue import count_iterations
from triflare.filters.fit import IMAG, REAL, Strips

_BATCH_ENTRIES = 2**25  # of matrices on the device at a time, for each thread


def closure_sums_in_torch(
    strips: Strips, n_antennas: int, with_eigenvalue: bool, device: str = "cuda"
) -> NDArray[np.float32]:
    first, second = torch.triu_indices(n_antennas, n_antennas, 1, device=device)
    planes = torch.from_numpy(strips).to(device)
    values = torch.complex(planes[:, :, REAL], planes[:, :, IMAG]).transpose(0, 1).flatten(1)
    sums = []
    for batch in values[:, : len(first)].split(max(1, _BATCH_ENTRIES // n_antennas**2)):
        upper = batch.new_zeros((len(batch), n_antennas, n_antennas))
        upper[:, first, second] = batch
        triangles = (upper @ upper * upper.conj()).real.sum((1, 2))
        power = batch.abs().square().sum(1)
        top = _largest_eigenvalue(upper + upper.mH) if with_eigenvalue else torch.zeros_like(power)
        sums.append(torch.stack([triangles, power, top]))
    return torch.cat(sums, 1).cpu().numpy()


def _largest_eigenvalue(matrices: torch.Tensor) -> torch.Tensor:
    """The Lanczos iteration of the CPU kernel, from the same start, so that the two agree."""
    n_antennas = matrices.shape[-1]
    vector = torch.full_like(matrices[..., :1], n_antennas**-0.5)
    residual = torch.zeros_like(vector)
    alphas, betas = [], []
    for _ in range(count_iterations(n_antennas)):
        residual = residual + matrices @ vector
        alpha = (vector.mH @ residual).real
        residual = residual - alpha * vector
        beta = torch.linalg.vector_norm(residual, dim=1, keepdim=True)
        vector, residual = residual * torch.where(beta > 0, 1 / beta, 0), -beta * vector
        alphas.append(alpha.flatten())
        betas.append(beta.flatten())
    lower = torch.diag_embed(torch.stack(alphas, 1))
    lower += torch.diag_embed(torch.stack(betas[:-1], 1), -1)
    return torch.linalg.eigvalsh(lower.cpu())[:, -1].to(matrices.device)
