"""The `imaging` stage and its product: for each chunk its snapshots and its residuals."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from triflare.core.dispersion import dispersion_delay_s
from triflare.core.products import create_product, open_product, read_record, write_record
from triflare.core.visibilities import Setup, VisibilitySource
from triflare.imaging.chunk_search import image_chunk
from triflare.imaging.field_images import FieldImages, ImagedChunk
from triflare.imaging.trials import Band
from triflare.sky.fitted import FittedSky
from triflare.sky.subtraction import without_steady_sky
from triflare.sky.survey import Sky

_KIND = "Images"
_LARGE = frozenset({"pixels", "weighted", "uvw_m", "baseline_weight"})  # stay on disk


def write_images(
    path: str | Path,
    source: VisibilitySource,
    sky: Sky,
    dms: NDArray[np.float64],
    *,
    part: int = 0,
    n_parts: int = 1,
    progress: bool = False,
) -> None:
    """Image the chunks that start in one of `n_parts` stretches of time."""
    setup, band = source.setup, _divide_band(source.setup, dms)
    chunks = [
        (index, each.plan, steps)
        for index, each in enumerate(sky.fields)
        if each.plan
        for steps in each.field.chunks(setup)
        if steps[0] * n_parts // len(setup.mjd) == part
    ]
    with create_product(path, _KIND) as file:
        write_record(file.create_group("sky"), sky)
        file["dms"], stored = dms, file.create_group("chunks")
        for index, plan, steps in tqdm(chunks, "imaging", unit="chunk", disable=not progress):
            imaged, fit = image_chunk(source, steps, plan, band)
            group = stored.create_group(str(steps[0]))
            write_record(group, imaged)
            del imaged
            group.attrs["field"] = index
            group["without_steady_sky"] = without_steady_sky(fit, plan.sky)
            write_record(group.create_group("fitted_sky"), FittedSky.of(fit, plan.sky))
            del fit


class StoredImages:
    """All the parts of one observation's product. As a source of visibilities it gives `source`
    less the steady sky, wherever that was modelled."""

    def __init__(self, paths: Sequence[str | Path], source: VisibilitySource) -> None:
        self._files, self.source = [open_product(path, _KIND) for path in paths], source
        self.sky = read_record(self._files[0]["sky"], Sky)
        self.band = _divide_band(source.setup, self._files[0]["dms"][()])
        groups = [group for file in self._files for group in file["chunks"].values()]
        self._groups = sorted(groups, key=lambda group: group["steps"][0])
        self._residuals = [group["without_steady_sky"] for group in self._groups]
        self._chunk_of, self._row_of = np.full((2, len(source.setup.mjd)), -1)
        for index, group in enumerate(self._groups):
            steps = group["steps"][()]
            self._chunk_of[steps], self._row_of[steps] = index, np.arange(len(steps))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        for file in self._files:
            file.close()

    @property
    def setup(self) -> Setup:
        return self.source.setup

    @property
    def imaged_fields(self) -> list[int]:
        return [index for index, each in enumerate(self.sky.fields) if each.plan]

    def field(self, index: int) -> FieldImages:
        plan = self.sky.fields[index].plan
        assert plan
        groups = [group for group in self._groups if group.attrs["field"] == index]
        chunks = [read_record(group, ImagedChunk, unread=_LARGE) for group in groups]
        return FieldImages(chunks, plan, self.band)

    def fitted_sky(self, step: int) -> FittedSky:
        """Of the chunk that holds this step of an imaged field."""
        return read_record(self._groups[self._chunk_of[step]]["fitted_sky"], FittedSky)

    def read(
        self, channel: int, polarisation: int, start: int, stop: int
    ) -> tuple[NDArray[np.complex64], NDArray[np.float32]]:
        data, weight = self.source.read(channel, polarisation, start, stop)
        chunk_of = self._chunk_of[start:stop]
        if np.all(chunk_of < 0):
            return data, weight
        data = data.copy()
        for index in np.unique(chunk_of[chunk_of >= 0]):
            first, last = self._row_of[start:stop][chunk_of == index][[0, -1]]
            data[chunk_of == index] = self._residuals[index][
                channel, polarisation, first : last + 1
            ]
        missing = np.isnan(data)
        data[missing] = 0
        return data, weight * ~missing

    def read_uvw(self, step: int) -> NDArray[np.float64]:
        return self.source.read_uvw(step)


def _divide_band(setup: Setup, dms: NDArray[np.float64]) -> Band:
    return Band.divide(dms, dispersion_delay_s(setup, 1.0) / np.median(setup.step_s))
