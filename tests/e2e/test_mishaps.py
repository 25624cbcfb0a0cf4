"""A killed recorder and a full disk, for each way of measuring. bench/kills.py does it a hundred times."""
import random
import time

import pytest

import mishaps
from mishaps import MODES
from recording import needs_perf, wait_for

pytestmark = needs_perf


@pytest.mark.parametrize("name", MODES)
def test_a_killed_recorder_keeps_what_it_had_committed(name):
    seen = []

    def wait():
        wait_for(lambda: time.sleep(0.2) or seen.append(mishaps.held(MODES[name])) or seen[-1])
        time.sleep(random.uniform(0, 0.2))
    assert mishaps.kill(MODES[name], wait)[0] >= seen[-1] > 0


@pytest.mark.parametrize("name", MODES)
def test_a_recorder_that_is_killed_as_the_program_starts(name):
    mishaps.kill(MODES[name], lambda: None)


@pytest.mark.parametrize("name", [name for name in ("stacks", "stat", "isa-ptrace") if name in MODES])
def test_a_full_disk(name):
    if not mishaps.can_mount():
        pytest.skip("this user cannot mount a small file system")
    mishaps.fill_disk(MODES[name], lambda: time.sleep(0.3))
