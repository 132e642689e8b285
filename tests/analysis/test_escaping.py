import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.data.escaping import escape, unescape

cells = st.text("'=+-@\t\r\n \u00a0.1ea", max_size=6) | st.text()


@settings(derandomize=True, max_examples=600, database=None, deadline=None)
@given(cells)
def test_unescape_undoes_escape(cell):
    assert unescape(escape(cell)) == cell


@pytest.mark.parametrize("cell", ["=1+1", "+ good", "-", "@home", "\tx", "\rx", " \n=1", "'=1", "'-2", "-2+3", "-2\n"])
def test_a_formula_gets_an_apostrophe(cell):
    assert escape(cell) == f"'{cell}"
    assert unescape(escape(cell)) == cell


@pytest.mark.parametrize("cell", ["", "-2", "+3", "-0.5", "-.5", "-1e-5", "007", "a=b", "'tis", "'"])
def test_numbers_and_ordinary_text_are_left_alone(cell):
    assert escape(cell) == unescape(cell) == cell


def test_exporting_needs_no_heavy_library():
    script = "import django, sys; django.setup(); import annotation.results.export; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "analysis.data.escaping" in modules
    assert not {"pandas", "numpy", "scipy"}.intersection(modules)
