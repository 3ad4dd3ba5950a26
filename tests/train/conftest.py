import numpy as np
import pytest

from triflare.train.samples import LabelledFeatures


@pytest.fixture(scope="session")
def blobs():
    """Training and validation samples of three overlapping classes, in awkward units."""
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 1.4, (3, 13))

    def draw(n):
        labels = rng.integers(3, size=n)
        features = 1e4 * (centres[labels] + rng.normal(size=(n, 13))) + 5e4
        features[:, 0] = 7
        return LabelledFeatures(features.astype(np.float32), labels)

    return draw(650), draw(300)
