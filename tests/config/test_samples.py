import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triflare.config.samples import (
    ObservationFiles,
    group_observations,
    read_observations,
    read_sample_sheet,
    write_observations,
)
from triflare.core.errors import InputError

EXPECTED = [
    ObservationFiles("007", (Path("/d/a 1.ms"), Path("/d/a 2.ms"))),
    ObservationFiles("bé.uvh5", (Path("/d/bé.uvh5"),)),
]


def read(tmp_path, content):
    sheet = tmp_path / "sheet"
    sheet.write_bytes(content if isinstance(content, bytes) else content.encode())
    return group_observations(read_sample_sheet(sheet))


@pytest.mark.parametrize(
    "text",
    [
        "observation\tpath\n007\t/d/a 1.ms\n007\t/d/a 2.ms\n\t/d/bé.uvh5\n",
        "\ufeffObservation,Path\r\n007,/d/a 1.ms/\r\n,/d/bé.uvh5\r\n007,/d/a 2.ms\r\n,\r\n,\r\n",
        'path,observation,notes\n/d/a 1.ms,007,"wet, windy\nand cold"\n/d/a 2.ms,007,a 12" dish\n'
        "/d/bé.uvh5\n",
        'sep=;\n"path";"observation";;\n"/d/a 1.ms";"007";;\n/d/a 2.ms;007\n/d/bé.uvh5',
        'Night 3,,\n\npath , observation, notes\r/d/a 1.ms , 007, "wet, windy"\r'
        "# /d/c.ms\r/d/a 2.ms,007\r/d/a 2.ms,007\r/d/bé.uvh5\r",
    ],
)
def test_a_sheet_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name\tfile\na\tb\n", "no header row with a `path` column"),
        ("path,dm\na,3\n", "unknown column 'dm'"),
        ("path,path\na,b\n", "'path' stands 2 times"),
        ("observation,path\na,\n", "line 2: no path"),
        ("observation,path\na,b,c.ms\n", "line 2: 'c.ms' is under no column heading"),
        ('path,notes\na,"wet\nb,dry\nc\n', "line 2: the \" before 'wet' is not closed"),
        ('path,notes\na,"wet\nb\n', 'line 2: the " before'),
        ('path\tnotes\na\t"wet\nb\tdry\nc\ta dish of 12"\n', 'line 2: the " before'),
        ('notes,path\n"wet,a\n"dry",b\n', 'line 2: the " before'),
        ('path,notes\n# a,"wet\nb,dry\nc,"\nd\n', 'line 2: the " before'),
        ("path\n", "lists no observation"),
        ("path\nbé.ms".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_sheet_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(tmp_path, content)


def test_a_trailing_space_never_leads_to_another_file(tmp_path):
    (tmp_path / "a.ms ").touch()
    sheet = f"path\n{tmp_path}/a.ms \n"
    assert read(tmp_path, sheet)[0].paths == (tmp_path / "a.ms ",)
    (tmp_path / "a.ms").touch()
    with pytest.raises(InputError, match="line 2: both .*a.ms ' and .*a.ms' exist"):
        read(tmp_path, sheet)


def test_files_with_one_name_are_told_apart_by_their_folders():
    paths = ["/n1/x/a.ms", "/n2/x/a.ms/", "/n2/y/a.ms", "/n2/b.ms", "/n2/b.ms", "/n2/c.ms"]
    observations = group_observations([*(("", path) for path in paths), ("c.ms", "/other.ms")])
    names = [observation.name for observation in observations]
    assert names == ["n1/x/a.ms", "n2/x/a.ms", "y/a.ms", "b.ms", "n2/c.ms", "c.ms"]


names = st.text('aA.-#{}[] "\t,;=é$', min_size=1, max_size=6).filter(lambda name: name.strip("."))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(names, min_size=1, unique=True))
def test_any_names_reach_the_workflow_and_get_safe_distinct_slugs(tmp_path_factory, names):
    observations = group_observations(("", f"/data/{name}") for name in names)
    staged = tmp_path_factory.getbasetemp() / ".triflare/observations.json"
    staged.parent.mkdir(exist_ok=True)
    write_observations(staged, observations)
    assert read_observations(staged) == observations
    slugs = {observation.slug for observation in observations}
    assert len(slugs) == len(names)
    assert all(re.fullmatch(r"\w[\w.-]*", slug, re.ASCII) for slug in slugs)


def test_an_accent_is_one_name_however_it_is_encoded():
    assert len(group_observations([("V\u00e9la", "/a.ms"), ("Ve\u0301la", "/b.ms")])) == 1


def test_a_file_name_that_is_not_utf8_is_refused(tmp_path):
    with pytest.raises(InputError, match="caf.udce9.ms': the name is not UTF-8"):
        write_observations(tmp_path / "sheet", group_observations([("", "/caf\udce9.ms")]))
