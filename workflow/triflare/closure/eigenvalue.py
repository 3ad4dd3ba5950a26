"""The largest eigenvalue of LANES Hermitian visibility matrices at once, by Lanczos iteration."""

from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.simd import load, splat, sqrt, store, where_greater, zero_vectors
from triflare.filters.fit import IMAG, REAL

_BISECTIONS = 20


@kernel
def count_iterations(n_antennas: int) -> int:
    """Noise packs its top eigenvalues n^(-2/3) apart, so resolving them takes n^(1/3) rounds."""
    return min(n_antennas, int(6 * n_antennas ** (1 / 3)))


@kernel
def largest_eigenvalue(matrix: NDArray, n_antennas: int) -> NDArray:
    """`matrix` is (baseline, REAL | IMAG, LANES): the upper triangle of a zero-diagonal matrix."""
    n_iterations = count_iterations(n_antennas)
    diagonal, coupling = zero_vectors(n_iterations, 1), zero_vectors(n_iterations + 1, 1)
    vector, residual = zero_vectors(n_antennas, 2), zero_vectors(n_antennas, 2)
    vector[:, REAL] = n_antennas**-0.5
    upper = splat(0)
    for iteration in range(n_iterations):
        _add_product(matrix, vector, residual)
        alpha = _dot(vector, residual)
        for i in range(n_antennas):
            for part in (REAL, IMAG):
                rest = load(residual, (i, part)) - alpha * load(vector, (i, part))
                store(residual, (i, part), rest)
        beta = sqrt(_dot(residual, residual))
        inverse = where_greater(beta, 0, 1 / beta, 0)
        for i in range(n_antennas):
            for part in (REAL, IMAG):
                previous = load(vector, (i, part))
                store(vector, (i, part), load(residual, (i, part)) * inverse)
                store(residual, (i, part), 0 - beta * previous)
        store(diagonal, (iteration,), alpha)
        store(coupling, (iteration + 1,), beta)
        row_sum = alpha + beta + load(coupling, (iteration,))
        upper = where_greater(row_sum, upper, row_sum, upper)
    return _bisect(diagonal, coupling, upper)


@kernel
def _add_product(matrix: NDArray, vector: NDArray, out: NDArray) -> None:
    """out += matrix @ vector, both (antenna, REAL | IMAG, LANES)."""
    baseline = 0
    for i in range(len(vector)):
        i_real, i_imag = load(vector, (i, REAL)), load(vector, (i, IMAG))
        sum_real, sum_imag = load(out, (i, REAL)), load(out, (i, IMAG))
        for j in range(i + 1, len(vector)):
            real, imag = load(matrix, (baseline, REAL)), load(matrix, (baseline, IMAG))
            j_real, j_imag = load(vector, (j, REAL)), load(vector, (j, IMAG))
            sum_real += real * j_real - imag * j_imag
            sum_imag += real * j_imag + imag * j_real
            store(out, (j, REAL), load(out, (j, REAL)) + real * i_real + imag * i_imag)
            store(out, (j, IMAG), load(out, (j, IMAG)) + real * i_imag - imag * i_real)
            baseline += 1
        store(out, (i, REAL), sum_real)
        store(out, (i, IMAG), sum_imag)


@kernel
def _dot(left: NDArray, right: NDArray) -> NDArray:
    """The real part of the inner product."""
    total = splat(0)
    for i in range(len(left)):
        for part in (REAL, IMAG):
            total += load(left, (i, part)) * load(right, (i, part))
    return total


@kernel
def _bisect(diagonal: NDArray, coupling: NDArray, upper: NDArray) -> NDArray:
    """A tridiagonal's top eigenvalue: the least x that leaves all pivots of x - T positive."""
    lower = splat(0)
    for _ in range(_BISECTIONS):
        middle = 0.5 * (lower + upper)
        pivot = all_positive = splat(1)
        for row in range(len(diagonal)):
            beta = load(coupling, (row,))
            pivot = middle - load(diagonal, (row,)) - beta * beta / pivot
            all_positive = where_greater(pivot, 0, all_positive, 0)
        upper = where_greater(all_positive, 0, middle, upper)
        lower = where_greater(all_positive, 0, lower, middle)
    return upper
