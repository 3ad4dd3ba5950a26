"""Where a source is expected to lie, apart from what its fringe rates say."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.sky.phasing.given import in_beam

Real = NDArray[np.float64]
_FREEDOM = 4
# In half-power radii, along each axis:
_BRIGHTEST_SPREAD, _SOURCES_SPREAD = 0.7, 0.9  # of a field's brightest source, and of them all
_POINTING_SPREAD = 0.1  # of the beam's centre about the phase centre
_SAME_OBJECT = 0.05  # components that are closer count as one source
_CENTRING_ROUNDS = 4


@dataclass(frozen=True)
class Expectation:
    """Student's t, whose long tail lets precise fringe rates overrule it."""

    centre: Real  # (2,) direction cosines
    covariance: Real  # (2, 2) the square of its scale

    @classmethod
    def in_beam(cls, radius: float) -> "Expectation":
        """Of a field's brightest source. The tail is the side lobes."""
        return cls(np.zeros(2), (_BRIGHTEST_SPREAD * radius) ** 2 * np.eye(2))

    @classmethod
    def among(cls, offset: Real, sources: Real, radius: float) -> "Expectation":
        """Of the source at `offset` in a frame that holds (source, 2) others. They fill the primary
        beam, so their middle is its centre."""
        apart = np.linalg.norm(sources[:, None] - sources, axis=2)
        weights = 1 / np.sum(apart < _SAME_OBJECT * radius, axis=1)
        middle = offset
        for _ in range(_CENTRING_ROUNDS):
            inside = weights * in_beam(sources - middle, radius)
            middle = (inside @ sources + middle) / (inside.sum() + 1)
        variance = _SOURCES_SPREAD**2 / max(inside.sum(), 1) + _POINTING_SPREAD**2
        return cls(offset - middle, variance * radius**2 * np.eye(2))

    def __mul__(self, other: "Expectation") -> "Expectation":
        """Both together, each weighted by its precision."""
        mine, theirs = np.linalg.inv([self.covariance, other.covariance])
        covariance = np.linalg.inv(mine + theirs)
        return Expectation(covariance @ (mine @ self.centre + theirs @ other.centre), covariance)

    def draw(self, rng: np.random.Generator, normal: Real) -> Real:
        """(draw, 2) offsets, from as many standard normal ones."""
        stretched = normal / np.sqrt(rng.chisquare(_FREEDOM, (len(normal), 1)) / _FREEDOM)
        return self.centre + stretched @ np.linalg.cholesky(self.covariance).T

    def log_density(self, offsets: Real) -> Real:
        """(...) at offsets (..., 2), times 2 pi."""
        apart = offsets - self.centre
        squares = np.sum(apart @ np.linalg.inv(self.covariance) * apart, axis=-1)
        log_area = np.linalg.slogdet(self.covariance)[1] / 2
        return -(_FREEDOM / 2 + 1) * np.log1p(squares / _FREEDOM) - log_area
