"""Other code asks a platform for a trait, and never names it."""

import pytest

from studytext.platforms import LISTING_NAMES
from tests.support.needs import ROOT

SOURCE = ("annotation", "analysis", "studyapp", "studytext", "templates", "static")
MAY_NAME_ANY = ("studytext/platforms.py", "studyapp/examples/", "annotation/migrations/")
MAY_NAME = {
    "prolific": ("annotation/recruiting/platforms/mturk/platform.py",),  # Its closing notice recommends Prolific.
    "mturk": (
        "annotation/importing/batches.py",
        "annotation/importing/mapping.py",
    ),  # Its batch files are a file format.
}


@pytest.mark.parametrize("name", LISTING_NAMES)
def test_a_platform_is_named_only_in_its_folder_the_registry_and_its_stand_in(name):
    own = (f"annotation/recruiting/platforms/{name}/", f"studyapp/marketplace/{name}/")
    allowed = (*own, *MAY_NAME_ANY, *MAY_NAME.get(name, ()))
    files = (file for top in SOURCE for file in (ROOT / top).rglob("*") if file.is_file() and file.suffix != ".pyc")
    naming = [file.relative_to(ROOT).as_posix() for file in files if name.encode() in file.read_bytes().lower()]

    assert naming
    assert [path for path in naming if not path.startswith(allowed)] == []
