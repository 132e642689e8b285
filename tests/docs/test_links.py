import re

import pytest
from django.utils.text import slugify

from tests.docs.pages import PAGES


def anchors(page):
    return {slugify(heading) for heading in re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)}


@pytest.mark.parametrize("page", PAGES.values(), ids=list(PAGES))
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)]*))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or slugify(anchor) in anchors(target), f"{path}#{anchor}"
