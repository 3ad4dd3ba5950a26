import os

import pytest

from triflare.config.samples import group_observations
from triflare.core.errors import InputError
from triflare.planning.jobs import divide_into_jobs, unchanged
from triflare.planning.settings import JobSettings


@pytest.fixture
def plan(tmp_path):
    """ObservationJobs a batch of sparse files of these sizes in GB, by name."""

    def make(**sizes_gb):
        for name, size_gb in sizes_gb.items():
            (tmp_path / name).touch()
            os.truncate(tmp_path / name, int(size_gb * 1e9))
        observations = group_observations(("", str(tmp_path / name)) for name in sizes_gb)
        settings = JobSettings(part_gb=10, max_parts=20, max_threads=8)
        return divide_into_jobs(observations, tmp_path / "products", settings)

    return make


def test_parts_and_threads_follow_the_size(plan):
    plans = plan(empty=0, small=0.6, long=25, endless=900)
    assert [(each.n_parts, each.threads) for each in plans.values()] == [
        (1, 1),
        (1, 3),
        (3, 8),
        (20, 8),
    ]


def test_a_lone_observation_gets_all_threads(plan):
    assert plan(small=0.001)["small"].threads == 8


def test_a_format_that_is_read_whole_is_not_split(tmp_path):
    (tmp_path / "visdata").write_bytes(bytes(100))
    observations = group_observations([("miriad", str(tmp_path))])
    assert (
        divide_into_jobs(observations, tmp_path, JobSettings(part_gb=1e-9))["miriad"].n_parts == 1
    )


def test_a_file_replaced_before_or_during_a_part_is_refused(plan, tmp_path):
    planned = plan(long=25)["long"].fingerprints
    with unchanged(planned):
        pass
    with pytest.raises(InputError, match="long: it was changed"), unchanged(planned):
        os.truncate(tmp_path / "long", 100)
    with pytest.raises(InputError, match="long: it was changed"), unchanged(planned):
        pytest.fail("the part was read")
