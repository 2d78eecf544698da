"""Runs each cmocka program."""
import pytest

from harness import BUILD, ROOT, run

UNITS = sorted(path.stem for path in (ROOT / "tests" / "unit").glob("test_*.c"))


@pytest.mark.parametrize("unit", UNITS)
def test_unit(unit):
    result = run(BUILD / "tests" / "unit" / unit, status=None, cwd=ROOT, errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr
