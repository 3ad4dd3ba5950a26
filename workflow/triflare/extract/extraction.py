"""One pass over an observation's own channels, for the dynamic spectrum of one position."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import erfa
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from triflare.core.errors import InputError
from triflare.core.fields import Field, describe_fields
from triflare.core.geometry import field_radius_deg
from triflare.core.products import create_product, write_record
from triflare.core.visibilities import Setup, VisibilityStream
from triflare.extract.beam import (
    Beamformer,
    Position,
    has_solved_phases,
    list_field_skies,
    stream_steps,
)
from triflare.extract.spectrum import KIND, DynamicSpectrum, Part
from triflare.extract.stokes import STOKES, stokes_of
from triflare.flag.mask import Mask
from triflare.imaging.product import StoredImages
from triflare.sky.survey import UNFOCUSED, FieldSky

_REACH_RADII = 3.0  # half-power radii, beyond which a field adds only noise
_BEYOND_NEAREST = 1.5  # times the distance to the nearest phase centre, if that is further
_EAST_WEST = "Its X feeds lie east-west. Unless they were renamed, change the signs of Q and V."
_CAVEATS = {  # by telescope
    "ASKAP": "If ASKAPsoft calibrated these data and FixMS has not converted them, double all "
    "fluxes.",
    "MWA": _EAST_WEST,
    "HERA": _EAST_WEST,
}


class Extraction:
    """`channels` has all the hands. `subbands`, which `mask` and `images` are of, has the same
    steps. Without `images`, the data are taken as they are."""

    def __init__(
        self,
        channels: VisibilityStream,
        subbands: Setup,
        mask: Mask | None,
        images: StoredImages | None,
        position: Position,
        flux_unit: str = "",
    ) -> None:
        self._channels, self._subbands, self._mask = channels, subbands, mask
        self._images, self._position, setup = images, position, channels.setup
        apart_deg = _distance_deg(setup, position)
        reach_deg = max(_REACH_RADII * field_radius_deg(setup), _BEYOND_NEAREST * apart_deg.min())
        self._fields: list[FieldSky] = []
        verdicts: list[tuple[Field, str]] = []
        for each in list_field_skies(subbands, images):
            nearest_deg = apart_deg[each.field.steps].min()
            if nearest_deg <= min(reach_deg, 90):
                self._fields.append(each)
                verdicts.insert(len(self._fields) - 1, (each.field, _describe(each, nearest_deg)))
            else:
                verdicts.append((each.field, "left empty, as it is far away or of unknown place."))
        notes = "\n".join([describe_fields(setup, verdicts), *_describe_hands(setup, self._fields)])
        self._spectrum = DynamicSpectrum(setup, *position, flux_unit, notes)

    def in_memory(self) -> DynamicSpectrum:
        part = self._fill(0, 1, False, lambda _, shape: np.empty(shape, np.float32))
        return replace(self._spectrum, parts=(part,))

    def write(
        self, path: str | Path, part: int = 0, n_parts: int = 1, progress: bool = False
    ) -> None:
        """Store the chunks that start in one of `n_parts` stretches of time."""
        with create_product(path, KIND) as file:
            write_record(file, self._spectrum)
            group = file.create_group("part")
            group["steps"] = self._fill(
                part, n_parts, progress, lambda name, shape: group.create_dataset(name, shape, "f4")
            ).steps

    def _fill(
        self, part: int, n_parts: int, progress: bool, allocate: Callable[[str, tuple], NDArray]
    ) -> Part:
        setup = self._subbands
        chunks = [
            (each, steps)
            for each in self._fields
            for steps in each.field.chunks(setup)
            if steps[0] * n_parts // len(setup.mjd) == part
        ]
        held = np.sort(np.concatenate([np.empty(0, int), *(steps for _, steps in chunks)]))
        shape = len(held), len(STOKES), len(self._channels.setup.freq_hz)
        filled = Part(held, allocate("flux", shape), allocate("error", shape))
        for field, steps in tqdm(chunks, "extract", unit="chunk", disable=not progress):
            searched = setup, self._mask, self._images
            beamformer = Beamformer(self._channels.setup, *searched, field, steps[0])
            for start, block in stream_steps(self._channels, steps):
                (fluxes,) = beamformer.measure(block, start, [self._position])
                first = np.searchsorted(held, start)
                rows = slice(first, first + len(fluxes.flux))
                filled.flux[rows], filled.error[rows] = fluxes
        return filled


def _distance_deg(setup: Setup, position: Position) -> NDArray[np.float64]:
    """(step,) from the phase centre; infinite where that is unknown."""
    known = np.isfinite(setup.phase_centre_rad[:, 0])
    if not known.any():
        raise InputError("its phase centre is not known, so no position can be extracted")
    apart_deg = np.full(len(known), np.inf)
    apart_deg[known] = np.degrees(
        erfa.seps(*setup.phase_centre_rad[known].T, *np.radians(position))
    )
    if apart_deg.min() >= 90:
        ra_deg, dec_deg = np.degrees(setup.phase_centre_rad[apart_deg.argmin()])
        raise InputError(
            f"RA {position[0]:.4f}°, Dec {position[1]:+.4f}° is {apart_deg.min():.0f}° from its "
            f"nearest phase centre, RA {ra_deg % 360:.4f}°, Dec {dec_deg:+.4f}°; check the position"
        )
    return apart_deg


def _describe(field: FieldSky, apart_deg: float) -> str:
    place = f"the position is {apart_deg:.3g}° from its centre."
    if field.remark == UNFOCUSED:
        return f"{place} As {UNFOCUSED}, I is not to be trusted, and Q, U and V are empty."
    if not field.plan:
        return (
            f"{place} No sky was subtracted and no phases were checked, as {field.remark}. "
            "The values hold only if the data are calibrated, and include the sky's side lobes."
        )
    if not has_solved_phases(field):
        return f"{place} {field.remark}"
    error_arcsec = np.degrees(field.plan.frame_error_rad) * 3600
    by = f" by some {error_arcsec:.0f}″" if error_arcsec else ""
    return (
        f"{place} {field.remark} Solved phases may shift the field{by}, so give a position from a "
        "search of this same observation. They give no Q or U, and V only for circular feeds, if "
        "other sources outshine this one."
    )


def _describe_hands(setup: Setup, fields: list[FieldSky]) -> list[str]:
    hands, lines = setup.polarisations, []
    if lacking := [name for name in STOKES if name not in stokes_of(hands)]:
        lines.append(f"The file holds {', '.join(hands)}, which give no {', '.join(lacking)}.")
    if len({*hands} & {"XX", "YY", "RR", "LL"}) == 1:
        lines.append(f"I is {hands[0]} alone.")
    are_given = (each.remark != UNFOCUSED and not has_solved_phases(each) for each in fields)
    if {"Q", "U"} & {*stokes_of(hands)} and any(are_given):
        lines.append(
            "Q and U are not turned by the parallactic or the feed angle, since no file says "
            "whether calibration did so. Unless it did, they are those of the feeds' frame."
        )
    return lines + [text for name, text in _CAVEATS.items() if name in setup.telescope.upper()]
