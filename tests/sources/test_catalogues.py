import numpy as np
import pytest
from astropy.table import MaskedColumn, Table

from triflare.core.errors import InputError
from triflare.sources.catalogues import read_catalogue

RA_DEG, DEC_DEG = 128.875, -0.5125


def assert_is_the_entry(path):
    names, ra_deg, dec_deg = read_catalogue(path)
    assert names == ["Vela"]
    assert (*ra_deg, *dec_deg) == pytest.approx((RA_DEG, DEC_DEG), abs=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "name,ra,dec\nVela,128.875,-0.5125\n",
        "\ufeffMy stars\r\n\r\nRA (deg);Dec (deg);Source\r\n128,875;−0,5125;Vela\r\n;;\r\n",
        "#;PSRJ;RAJ;DECJ;\n;;(hms);(dms);\n1;Vela;08:35:30.0;-00:30:45;\n2;Lost;*;*;\n",
        '#RESOURCE=x\n\nName\tRAJ2000\tDEJ2000\n \t"h:m:s"\t"d:m:s"\n'
        "---\t---\t---\nVela \t08 35 30\t-00 30 45\n",
        "# name ra dec\nVela   8h35m30s  -0d30m45s \n",
        "# columns: name, ra, dec\nMAIN_ID|ra_err|RA_ICRS|DE_ICRS\nVela|1|128°52′30″|-0°30′45″\n",
        "Object,RA [hours],Declination\nVela,8.5916667,-0:30.75\n",
        "component_name,ra_deg_cont,dec_deg_cont\nVela,1.28875e2,-.5125\n",
    ],
)
def test_text_is_read_as_people_save_it(tmp_path, text):
    (tmp_path / "list").write_bytes(text.encode())
    assert_is_the_entry(tmp_path / "list")


@pytest.mark.parametrize("format_", ["fits", "votable", "ascii.ecsv"])
@pytest.mark.parametrize("unit", ["deg", "rad"])
def test_a_table_is_read_in_its_own_unit(tmp_path, format_, unit):
    angles = [RA_DEG, DEC_DEG] if unit == "deg" else np.radians([RA_DEG, DEC_DEG])
    ra, dec = (MaskedColumn([angle, 0], mask=[False, True], unit=unit) for angle in angles)
    table = Table({"id": [1, 2], "RA": ra, "DEC": dec, "Source_Name": ["Vela", "Lost"]})
    table.write(tmp_path / "list", format=format_)
    assert_is_the_entry(tmp_path / "list")


def test_a_votable_may_name_its_columns_by_ucd(tmp_path):
    table = Table({"a": ["Vela"], "x": [RA_DEG], "y": [DEC_DEG]})
    for column, ucd in zip(table.itercols(), ("meta.id", "pos.eq.ra", "pos.eq.dec"), strict=True):
        column.meta["ucd"] = f"{ucd};meta.main"
    table.write(tmp_path / "list", format="votable")
    assert_is_the_entry(tmp_path / "list")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,l,b\nVela,263,-2\n", "no header row"),
        ("name,RA (B1950),Dec (B1950)\nVela,128,-45\n", "no header row"),
        ("name,RAh,RAm,DEd,DEm\nVela,8,35,-45,10\n", "no header row"),
        ("name,ra,dec\nVela,-45.1,128.8\n", "line 2: RA '-45.1' and Dec '128.8' are no position"),
        ("name,ra,dec\nVela,08:75:00,-45\n", "line 2: RA"),
        ("name ra dec\nPSR 12 128.8 -45.1\n", "line 2: its cells do not fit"),
        ("name,ra,dec\n", "lists no position"),
        ("SIMPLE  = T", "cannot read one table"),
    ],
)
def test_what_is_unclear_is_refused_with_its_place(tmp_path, text, cause):
    (tmp_path / "list").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_catalogue(tmp_path / "list")
