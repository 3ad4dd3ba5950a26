import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from triflare.train.matrices import multiply

sizes = st.integers(1, 100)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(n_rows=sizes, n_inner=sizes, n_columns=sizes, transposed=st.booleans())
def test_any_shape_multiplies_and_nothing_else_is_written(n_rows, n_inner, n_columns, transposed):
    rng = np.random.default_rng(0)
    left = rng.standard_normal((n_rows, n_inner), np.float32)
    right = rng.standard_normal((n_inner, n_columns), np.float32)
    padded = np.zeros((n_rows + 2, n_columns), np.float32)
    layout = (left.T.ravel(), 1, n_rows) if transposed else (left.ravel(), n_inner, 1)
    multiply(*layout, right, padded[1:-1])
    np.testing.assert_allclose(padded[1:-1], left @ right, atol=1e-4)
    assert not padded[[0, -1]].any()
