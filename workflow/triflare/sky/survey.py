"""The `sky` stage: for each field, whether it can be imaged, its phases and its steady sky."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter

from triflare.core.fields import FEWEST_ANTENNAS, Field, describe_fields, list_fields
from triflare.core.geometry import half_power_radius_rad
from triflare.core.visibilities import Setup, VisibilitySource
from triflare.sky.chunk import Chunk, divide_out, read_chunk
from triflare.sky.dirty_image import Grid, Imager, plan_grid
from triflare.sky.model import SteadySky, model_sky
from triflare.sky.phasing import phase_field
from triflare.sky.tuning import Tuning

UNFOCUSED = "neither the given phases nor solved ones focus its steady sky"
# In half-power radii:
_SEARCHED_RADIUS = 1.25  # where a Gaussian beam has fallen to a third
_MODELLED_RADIUS = 2.6  # and to a hundredth
_LOOSE_FRAME = 0.15  # a frame with a larger error is placed again, on the sources in it
_WIDEST_COVER = 2.0  # of a disc that is widened by twice its frame's error
_WIDEST_RAD = np.radians(60)
# The share of a source's S/N that a grid keeps, and the most pixels along its side:
_WHOLE_BAND_GRID, _PART_BAND_GRID = (0.75, 1536), (0.65, 480)
_LEAST_KEPT = 0.4
_SIDE_LOBE, _GRATING_LOBE = 0.5, 0.93  # of the synthesised beam's peak
_MOST_LOBES = 32
_MODEL_SAMPLES, _MODEL_STEPS, _RUN_STEPS = 4_000_000, (16, 128), 4


@dataclass(frozen=True)
class ImagingPlan:
    sky: SteadySky
    whole_grid: Grid  # for the whole band
    parts_grid: Grid  # for its parts
    side_lobes: NDArray[np.float64]  # (lobe, 3) the highest: share of the peak, and l and m from it
    frame_error_rad: float  # of all positions in the field, where the phases were solved


@dataclass(frozen=True)
class FieldSky:
    field: Field
    remark: str  # why it is not imaged, or what is known of its phases and its sky
    plan: ImagingPlan | None = None


@dataclass(frozen=True)
class Sky:
    """The product of the stage."""

    fields: tuple[FieldSky, ...]

    def describe(self, setup: Setup) -> str:
        searches = "closure only, as ", "closure and imaging. "
        verdicts = [(each.field, searches[bool(each.plan)] + each.remark) for each in self.fields]
        return describe_fields(setup, verdicts)


@dataclass(frozen=True)
class _Radii:
    """Of a field's discs, as direction cosines."""

    half_power_rad: float
    asked_rad: float  # 0 to follow the primary beam

    @property
    def half_power(self) -> float:
        return _cosine(self.half_power_rad)

    @property
    def modelled(self) -> float:
        return _cosine(max(self.asked_rad, _MODELLED_RADIUS * self.half_power_rad))

    def searched(self, frame_error_rad: float = 0.0) -> float:
        radii = np.clip(
            1 + 2 * frame_error_rad / self.half_power_rad, _SEARCHED_RADIUS, _WIDEST_COVER
        )
        return _cosine(self.asked_rad or radii * self.half_power_rad)


def _cosine(angle_rad: float) -> float:
    return float(np.sin(min(angle_rad, _WIDEST_RAD)))


def survey_sky(source: VisibilitySource, radius_deg: float = 0.0, tuning: Tuning = Tuning()) -> Sky:
    """`radius_deg` is how far from each phase centre to search; 0 follows the primary beam."""
    setup, fields = source.setup, list_fields(source.setup)
    half_power = np.fmin(half_power_radius_rad(setup.freq_hz.mean(), setup.dish_diameter_m), 1)
    radii = _Radii(float(half_power), np.radians(radius_deg))
    tracked = [field for field in fields if not field.obstacle]
    surveyed = []
    for field in fields:
        others = [scan for other in tracked if other is not field for scan in other.scans(setup)]
        surveyed.append(
            FieldSky(field, field.obstacle)
            if field.obstacle
            else _survey(source, field, others, radii, tuning)
        )
    return Sky(tuple(surveyed))


def _survey(
    source: VisibilitySource, field: Field, other_scans: list[range], radii: _Radii, tuning: Tuning
) -> FieldSky:
    setup = source.setup
    unit_gains = np.ones((*setup.shape[:2], setup.n_antennas), np.complex64)
    chunk = read_chunk(source, _choose_steps(setup, field.steps), unit_gains)
    weight = chunk.weight.sum(axis=(0, 2))
    if np.count_nonzero(weight, axis=1).max() < FEWEST_ANTENNAS * (FEWEST_ANTENNAS - 1) // 2:
        return FieldSky(field, "too few of its baselines have data and uvw")
    whole_grid, kept = plan_grid(chunk.sampling, weight, radii.searched(), *_WHOLE_BAND_GRID)
    if kept < _LEAST_KEPT:
        return FieldSky(field, "its baselines are too long to image the primary beam")
    lobes = _find_side_lobes(chunk, whole_grid)
    if np.any(lobes[:, 0] > _GRATING_LOBE):
        return FieldSky(field, "directions far apart look alike to this array")
    phasing = phase_field(source, field.scans(setup), radii.half_power, other_scans)
    if phasing.state == "failed":
        return FieldSky(field, UNFOCUSED)
    divide_out(chunk, phasing.gains)
    if not chunk.weight.any():
        return FieldSky(field, "no baseline is left once its phases are solved")
    sky = model_sky(chunk, radii.modelled, phasing, tuning)
    if phasing.frame and phasing.position_error_rad > _LOOSE_FRAME * radii.half_power:
        phasing = phasing.centred_on(sky.offset, radii.half_power)
        chunk = read_chunk(source, chunk.steps, phasing.gains)
        sky = model_sky(chunk, radii.modelled, phasing, tuning)
    phasing = phasing.checked_against(sky.bandpass, radii.half_power)
    searched = radii.searched(phasing.position_error_rad)
    whole_grid, _ = plan_grid(chunk.sampling, weight, searched, *_WHOLE_BAND_GRID)
    parts_grid, _ = plan_grid(chunk.sampling, weight, searched, *_PART_BAND_GRID)
    plan = ImagingPlan(sky, whole_grid, parts_grid, lobes, phasing.position_error_rad)
    return FieldSky(field, f"{phasing.remark} Steady sources subtracted: {len(sky.offset)}.", plan)


def _choose_steps(setup: Setup, steps: NDArray[np.int64]) -> NDArray[np.int64]:
    """Short runs of steps, spread evenly over the field, that stand in for all of it."""
    most = int(np.clip(_MODEL_SAMPLES // (setup.shape[0] * setup.shape[3]), *_MODEL_STEPS))
    if len(steps) <= most:
        return steps
    starts = np.linspace(0, len(steps) - _RUN_STEPS, most // _RUN_STEPS).astype(int)
    return steps[np.unique(starts[:, None] + np.arange(_RUN_STEPS))]


def _find_side_lobes(chunk: Chunk, grid: Grid) -> NDArray[np.float64]:
    """(lobe, 3) the height, l and m of the other peaks of one step's synthesised beam."""
    step = np.count_nonzero(chunk.weight, axis=(0, 2, 3)).argmax()
    sampling, weight = (
        chunk.sampling.select(slice(step, step + 1)),
        chunk.weight[:, step].sum(axis=0)[None],
    )
    values, baseline_weight = weight.astype(np.complex64), weight.sum(axis=1)
    beam, _ = Imager(grid, sampling, baseline_weight)(sampling, values)
    peaks = (beam == maximum_filter(beam, 3)) & (beam > _SIDE_LOBE * beam.max()) & grid.inside
    highest = np.argsort(-beam[peaks])[: _MOST_LOBES + 1]
    offsets = grid.pixel_offsets[peaks][highest].astype(float)
    exact = sampling.phase_to(offsets, values, baseline_weight).real[0].sum(axis=1) / weight.sum()
    height = np.maximum(exact, beam[peaks][highest] / beam.max())
    return np.column_stack([height, offsets])[np.hypot(*offsets.T) > grid.pixel / 2]
