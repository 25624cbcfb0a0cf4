"""Every analysis on every CPU, counted and sampled, with and without --multi-run, beside a watchdog."""
import pytest

from stand_in import FAMILIES, MODELS, MODES, available, check_analysis, machine, needs_stand_in

pytestmark = needs_stand_in


@pytest.mark.parametrize("mode", MODES, ids="".join)
@pytest.mark.parametrize("model", MODELS)
def test_every_analysis(model, mode):
    environment = machine(model, watchdog=1)
    names = available(environment)
    assert "branch" in names
    for name in names + (["cpu_atom/topdown/", "cpu_atom/cache/"] if " " in FAMILIES.get(model, "") else []):
        check_analysis(environment, name, mode)
