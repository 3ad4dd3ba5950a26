from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from triflare.config.loading import load_config, read_config_file
from triflare.config.reference import generated_files
from triflare.config.schema import to_plain
from triflare.config.sections import Config
from triflare.core.errors import InputError

ROOT = Path(__file__).parents[2]


def load_text(tmp_path, content):
    path = tmp_path / "config.yaml"
    path.write_bytes(content)
    return load_config(read_config_file(path))


def test_generated_files_are_current():
    """If this fails, run `make schemas`."""
    for path, text in generated_files().items():
        assert (ROOT / path).read_text("utf-8") == text, path


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.yaml")), ids=lambda p: p.name)
def test_shipped_configs_load_and_meet_the_published_schema(path):
    values = read_config_file(path)
    schema = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_bytes())
    Draft202012Validator(schema).validate(values)
    config = load_config(values)
    assert load_config(to_plain(config)) == config


@pytest.mark.parametrize(
    "content",
    [
        b"seed: 2\ndetect:\n  dm_max: 300\n",
        b"\xef\xbb\xbfseed: 2\r\ndetect:\r\n  dm_max: 300.0\r\n",
        "seed: 2\ndetect:\n  dm_max: 300  # pc/cm³\n".encode("utf-16"),
        b"---\nseed: '2'\nclassify:\ndetect: {dm_max: 3e2, method: }\n",
        b'{"seed": 2.0, "detect": {"dm_max": "300"}}',
    ],
)
def test_a_config_as_people_save_it(tmp_path, content):
    config = load_text(tmp_path, content)
    assert repr(config) == repr(load_config({"seed": 2, "detect": {"dm_max": 300.0}}))
    assert (config.seed, config.detect.dm_max, config.detect.method) == (2, 300, "matched")


def test_an_empty_config_gives_the_defaults(tmp_path):
    assert load_text(tmp_path, b"# nothing\n") == Config()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"detect: {dm_maz: 3}", "unknown key detect.dm_maz; did you mean dm_max?"),
        (b"dm_max: 3", "unknown key dm_max; did you mean detect.dm_max?"),
        (b"zzz: 3", "unknown key zzz; allowed: observations,"),
        (b"detect: 3", "detect is 3, but is a section"),
        (b"detect: {dm_max: -1}", "detect.dm_max: -1.0 is less than the minimum of 0"),
        (b"detect: {dm_max: .nan}", "detect.dm_max: 'nan' is not of type 'number'"),
        (b"detect: {dm_max: '1,5'}", "detect.dm_max: '1,5' is not of type 'number'"),
        (b"detect: {dm_max: yes}", "detect.dm_max: True is not of type 'number'"),
        (b"detect: {method: fast}", "'fast' is not one of ['matched', 'paper']"),
        (b"seed: 1.5", "seed: 1.5 is not of type 'integer'"),
        (b"inject: {transient_widths: [0]}", "inject.transient_widths.0: 0.0 is less than or"),
        (b"detect:\n\tdm_max: 3", "not valid YAML"),
        (b"detect: {dm_max: 3}\nseed: 1\ndetect: {}", "line 3: `detect` already stands on line 1"),
        (b"detect:\n  dm_max: 3\n  dm_max: 4", "line 3: `dm_max` already stands on line 2"),
        (b"seed = 3", "a config holds `key: value` lines"),
    ],
)
def test_a_bad_config_is_refused_in_one_line(tmp_path, content, message):
    with pytest.raises(InputError) as refusal:
        load_text(tmp_path, content)
    assert message in str(refusal.value)
    assert "\n" not in str(refusal.value)
