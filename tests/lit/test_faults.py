"""A short fault run. benchmarks/faults.py has the long one."""

import pytest

from benchmarks.faults import fault_run


@pytest.mark.parametrize(
    ("setup", "faults"), [("local", ["disk", "everything"]), ("server", ["broker", "database", "inference"])]
)
def test_nothing_is_lost_doubled_or_half_shown(setup, faults, tmp_path):
    outcome = fault_run(setup, faults, folder=tmp_path)
    assert outcome.violations == []
    assert len(outcome.accepted) > len(set(outcome.accepted.values())) > 0
    assert outcome.timelines_read > 0
