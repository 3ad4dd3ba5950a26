"""A trial of the image search, as the fringes of one source."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.imaging.field_images import FieldImages
from triflare.imaging.field_search import phase_pulse
from triflare.imaging.product import StoredImages
from triflare.imaging.trials import Trial
from triflare.measure.fringes import Fringes


def phase_trial(images: StoredImages, field: FieldImages, offset: NDArray, trial: Trial) -> Fringes:
    """A trial's visibilities, phased to an offset, with the uvw of its middle step."""
    setup, bands = images.setup, field.band.subbands(trial.window)
    sums, _ = phase_pulse(field, offset, trial)
    noise = np.sqrt(2 * sums.variance.sum(axis=0).max()) or 1.0
    uvw_m = np.nan_to_num(images.read_uvw(field.steps[trial.start + trial.width // 2]))
    return Fringes(
        (sums.values / noise).astype(np.complex64),
        (2 * sums.variance / noise**2).astype(np.float32),
        uvw_m * (setup.freq_hz[bands] / SPEED_OF_LIGHT_M_S)[:, None, None],
        setup.freq_hz[bands],
        setup.bandwidth_hz[bands],
    )
