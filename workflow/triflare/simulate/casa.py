"""A steady sky simulated by CASA, as the paper's was. This needs the `casa` extra."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from triflare.core.errors import InputError
from triflare.core.geometry import offset_to_radec_deg
from triflare.core.visibilities import Setup
from triflare.simulate.sky import Source

_MAX_PREDICTIONS = 20


@cache
def import_casatools() -> Any:
    """casatools with the Earth-orientation tables of casadata: no downloads, and no log file."""
    try:
        import casadata

        with TemporaryDirectory() as folder:
            config = Path(folder, "casasiteconfig.py")
            config.write_text(
                f"measurespath = {casadata.datapath!r}\n"
                "measures_auto_update = data_auto_update = False\n"
                f"logfile = {os.devnull!r}\n"
            )
            os.environ["CASASITECONFIG"] = str(config)
            import casatools
    except ImportError as error:
        raise InputError(
            f"simulating with CASA needs {error.name}: pip install 'triflare[casa]'"
        ) from error
    return casatools


def simulate_with_casa(path: str | Path, setup: Setup, sources: Sequence[Source]) -> None:
    """Write a noiseless Measurement Set of one scan with evenly spaced steps and channels.

    As in `observe_sky` without smearing, fluxes are apparent ones: no primary beam is applied.
    """
    casatools = import_casatools()
    simulator, measures = casatools.simulator(), casatools.measures()
    step_s, n_antennas = setup.step_s[0], setup.n_antennas
    x, y, z = setup.antenna_xyz_m.T
    simulator.open(str(path))
    try:
        simulator.setconfig(
            telescopename=setup.telescope,
            x=x,
            y=y,
            z=z,
            dishdiameter=[setup.dish_diameter_m] * n_antennas,
            mount=["alt-az"] * n_antennas,
            antname=list(setup.antenna_names),
            padname=list(setup.antenna_names),
            coordsystem="global",
            referencelocation=measures.position("ITRF", *(f"{m.mean()}m" for m in (x, y, z))),
        )
        simulator.setspwindow(
            spwname="band",
            freq=f"{setup.freq_hz[0]}Hz",
            deltafreq=f"{setup.bandwidth_hz[0]}Hz",
            freqresolution=f"{setup.bandwidth_hz[0]}Hz",
            nchannels=len(setup.freq_hz),
            stokes=" ".join(setup.polarisations),
        )
        simulator.setfeed("perfect R L" if setup.polarisations[0] in "RR LL" else "perfect X Y")
        simulator.setfield("field", _direction(measures, setup, (0, 0)))
        simulator.setlimits(shadowlimit=1.0, elevationlimit="0deg")
        simulator.setauto(autocorrwt=0.0)
        # The simulator writes TAI into a column that it labels UTC, so this gives the right stamps.
        simulator.settimes(f"{step_s}s", False, measures.epoch("TAI", f"{setup.mjd[0]}d"))
        simulator.observe("field", "band", f"{-step_s / 2}s", f"{(len(setup.mjd) - 0.5) * step_s}s")
        with TemporaryDirectory() as folder:
            _write_components(casatools, Path(folder, "sky.cl"), setup, sources)
            _predict(casatools, simulator, Path(folder, "sky.cl"), path)
    finally:
        simulator.close()


def _predict(casatools: Any, simulator: Any, components: Path, path: str | Path) -> None:
    """CASA's result is NaN wherever the uninitialised memory that it starts from holds a NaN.

    That spoils about one prediction in ten, and leaves all other values exact.
    """
    for _ in range(_MAX_PREDICTIONS):
        simulator.predict(complist=str(components))
        table = casatools.table(str(path))
        finite = np.isfinite(table.getcol("DATA")).all()
        table.close()
        if finite:
            return
    raise RuntimeError(f"CASA predicted NaN for {path} {_MAX_PREDICTIONS} times")


def _direction(measures: Any, setup: Setup, offset: Sequence[float]) -> dict:
    ra_deg, dec_deg = offset_to_radec_deg(offset, setup.phase_centre_rad[0])
    return measures.direction("J2000", f"{ra_deg}deg", f"{dec_deg}deg")


def _write_components(casatools: Any, path: Path, setup: Setup, sources: Sequence[Source]) -> None:
    components = casatools.componentlist()
    for source in sources:
        components.addcomponent(
            flux=source.flux,
            dir=_direction(casatools.measures(), setup, source.offset),
            freq=f"TOPO {setup.freq_hz.mean()}Hz",
            spectrumtype="spectral index",
            index=source.spectral_index,
        )
    components.rename(str(path))
    components.close()
