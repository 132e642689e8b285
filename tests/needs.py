"""What some tests need from the machine. A missing tool skips the test, and under CI=true fails it."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PUBLIC_DATA = Path(os.environ.get("STUDYAPP_TEST_DATA", ROOT.parent / "shared" / "data"))


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def public_data(name):
    """A public data set, read in place: its licence keeps it out of this repository."""
    path = PUBLIC_DATA / name
    if not path.exists():
        pytest.skip(f"the public data set {name} is absent; set STUDYAPP_TEST_DATA to the folder that holds it")
    return path
