"""Names, verdicts and follow-ups."""

import shlex
from dataclasses import replace

import pytest
from casacore import tables

import triflare
from triflare.core.errors import InputError
from triflare.ingest.observation import open_observation
from triflare.ingest.origin import trace_origin
from triflare.report.follow_up import describe_follow_up
from triflare.report.table import rank_candidates
from triflare.report.verdicts import Verdict, read_verdicts
from triflare.simulate.writers.files import write_observation

SECOND = 1 / 86400


@pytest.fixture
def event(results):
    """A function that makes a result of events, each at a step and with a width in steps."""
    result = results["plain.uvh5"]

    def make(*events):
        first = result.setup.mjd[0]
        fields = [{"mjd": first + step * SECOND, "width_s": width} for step, width in events]
        return replace(result, candidates=tuple(replace(result.candidates[1], **f) for f in fields))

    return make


def names(batch, verdicts=()):
    return [row.name for row in rank_candidates(batch, dict.fromkeys(verdicts, Verdict("real")))]


def test_a_name_outlasts_a_larger_batch_and_a_slightly_other_time(event):
    (name,) = names({"a.ms": event((10, 1))})
    assert name.startswith("20230225T120010.000-")
    assert names({"night/a.ms": event((9.9, 1), (10.1, 1)), "b.ms": event((10, 1))})[:2] == [
        name,
        f"{name}-2",
    ]
    assert names({"a.ms": event((10.45, 2))}) == names({"a.ms": event((10.55, 2))})


def test_names_differ_even_between_copies_of_a_file(event):
    result = event((10, 1), (10, 1))
    assert len(set(names(dict.fromkeys(["v1/a.ms", "v2/a.ms", "b.ms"], result)))) == 6


def test_a_judged_name_follows_its_event_and_no_other(event):
    judged = names({"a.ms": event((10, 8))})
    assert names({"a.ms": event((12, 8))}, judged) == judged
    assert names({"a.ms": event((11, 1))}, judged) == judged
    beside = names({"a.ms": event((8, 8))})
    assert names({"a.ms": event((12, 8), (8, 8))}, judged + beside) == judged + beside
    for others in ([(12, 1)], [(12, 8), (8, 8)]):
        assert judged[0] not in names({"a.ms": event(*others)}, judged)
    assert names({"b.ms": event((12, 8))}, judged) != judged


@pytest.mark.parametrize(
    "text",
    [
        'name,verdict,note\nx,real,"a, b"\n',
        "\ufeffMy list\r\n\r\nNote;Name;by;Verdict\r\na, b; x ;me;real\r\n;;;\r\n",
        'name,verdict,note\nx,real,"a, b"\nname,verdict,note\nx,real,"a, b"\ny,,\n',
    ],
)
def test_verdicts_are_read_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "verdicts.csv").write_bytes(text.encode())
    assert read_verdicts(tmp_path / "verdicts.csv") == {"x": Verdict("real", "a, b")}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,verdict\n1,real\n", "no header row"),
        ("name,verdict\nx,real\nx,rfi\n", "line 3: x has another verdict"),
        ('name,verdict,note\nx,real,"open\ny,rfi,\n', "line 2: a quotation mark"),
        ("name,verdict,note\nx,real,a, b\n", "line 2: 'b' is under no heading"),
    ],
)
def test_unclear_verdicts_are_refused(tmp_path, text, cause):
    (tmp_path / "verdicts.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_verdicts(tmp_path / "verdicts.csv")


def test_a_follow_up_counts_in_the_file_whatever_part_was_searched(observe, results, tmp_path):
    path = tmp_path / "it's\n$(mine).ms"
    write_observation(path, observe(antennas=5, n_steps=20, n_scans=2))
    opened = open_observation(path, triflare.IngestSettings(scans="2", mhz=(1399.5, 1500)))
    setup, result = opened.setup, results["plain.uvh5"]
    low_mhz, high_mhz = setup.edges_hz[[0, 1], [1, 3]] / 1e6
    place = {"mjd": setup.mjd[3], "width_s": 3, "freq_lo_mhz": low_mhz, "freq_hi_mhz": high_mhz}
    candidate = replace(result.candidates[1], **place, dm=0, dec_deg=-0.5)
    origin = trace_origin(opened.arrangement)
    result = replace(result, setup=setup, origin=origin, candidates=(candidate,))
    in_jy = replace(result, origin=replace(origin, flux_unit="Jy"))
    assert rank_candidates({"a": in_jy})[0].cells["flux_unit"] == "Jy"
    text = describe_follow_up(rank_candidates({"a": result})[0], result)
    assert "field simulated, scan 2" in text and "steps 12-14, channels 3-5" in text
    program, *words = shlex.split(text, comments=True)
    assert (program, words[-1]) == ("wsclean", str(path))
    assert "-shift 10h01m00.00000s -00d30m00.0000s" in text
    assert "-data-column DATA -field 0 -interval 12 15 -channel-range 3 6" in text
    with tables.table(str(path.rename(tmp_path / "plain.ms")), ack=False) as ms:
        assert sorted(set(ms.getcol("TIME")))[13] * SECOND == pytest.approx(candidate.mjd, abs=1e-8)
