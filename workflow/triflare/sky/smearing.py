"""Find from the sources far off centre how the data were averaged."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import to_matrix
from triflare.sky.fit import SkyFit
from triflare.sky.residuals import Residuals
from triflare.sky.sampling import Smearing

_SMEARINGS = [Smearing(k, in_time) for k in (1000, 1, 2, 3, 4) for in_time in (True, False)]
_CHI_SQUARE = 25.0  # by which another must fit better than a correlator's own averaging
_SMEARED_SOURCES = 16


def choose_smearing(fit: SkyFit, residuals: Residuals) -> None:
    """Take the averaging that fits best. Channels may be far narrower than their spacing, and
    simulated data may have no smearing at all."""
    sampling, sources = fit.chunk.sampling, fit.sources
    harm = np.abs(sources.flux) * np.sum(sources.offset**2, axis=1)
    sources = sources.select(np.argsort(-harm)[:_SMEARED_SOURCES])
    some = slice(None, None, 1 + len(residuals.weighted) // 6)
    rest, model = residuals.select(some), fit.steady[some]
    weight = rest.band_weight[..., None] * rest.baseline_shares[:, None]

    def predict(smearing: Smearing) -> NDArray[np.complex64]:
        return replace(rest.sampling, smearing=smearing).predict(sources.offset, sources.spectrum)

    def rise_in_chi_square(smearing: Smearing) -> float:
        """Each source's flux and each antenna's amplitude may change to suit."""
        change = predict(smearing) - now
        left = rest.weighted - weight * change
        sums = replace(rest.sampling, smearing=smearing).phase_to(
            sources.offset, left, rest.baseline_weight
        )
        by_source = sums.real.sum(axis=(0, 2), dtype=float) ** 2 / (
            rest.band_weight.sum(axis=1) @ sums.response + 1e-30
        )
        by_antenna = (
            to_matrix(np.sum(left * model.conj(), axis=(0, 1), dtype=complex).real).sum(axis=1) ** 2
            / power
        )
        return -np.vdot(change, left + rest.weighted).real - by_source.sum() - by_antenna.sum()

    power = to_matrix(np.sum(weight * np.abs(model) ** 2, axis=(0, 1))).sum(axis=1) + 1e-30
    now = predict(sampling.smearing)
    best = min(
        _SMEARINGS,
        key=lambda each: rise_in_chi_square(each) + _CHI_SQUARE * (each != Smearing()),
    )
    if best != sampling.smearing:
        fit.chunk = replace(fit.chunk, sampling=replace(sampling, smearing=best))
        fit.predict()
