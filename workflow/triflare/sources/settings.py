"""Settings of the sources of a batch."""

from dataclasses import dataclass

from triflare.core.settings import setting


@dataclass(frozen=True)
class SourceSettings:
    catalogues: tuple[str, ...] = setting(
        (), "CSV, VOTable or FITS tables of name, RA and Dec, in which to look for counterparts."
    )
    catalogue_error_arcsec: float = setting(
        2.0,
        "How far a catalogue's positions may be off, together with any shift of the whole field, "
        "such as the ionosphere's.",
        minimum=0,
    )
