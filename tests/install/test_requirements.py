import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.needs import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def pins(name):
    requirements = map(Requirement, (ROOT / name).read_text().splitlines())
    return {(pin.name, str(pin.specifier).removeprefix("==")) for pin in requirements}


@pytest.mark.parametrize(
    ("name", "wanted"),
    [("requirements.txt", PROJECT["dependencies"]), ("requirements-dev.txt", PROJECT["optional-dependencies"]["dev"])],
    ids=["runtime", "dev"],
)
def test_every_dependency_is_pinned_within_its_range(name, wanted):
    for requirement in map(Requirement, wanted):
        versions = [version for package, version in pins(name) if package == canonicalize_name(requirement.name)]
        assert versions and all(map(requirement.specifier.contains, versions)), f"{requirement}: run make requirements"


def test_the_tests_run_on_the_versions_that_users_get():
    assert pins("requirements.txt") <= pins("requirements-dev.txt")
