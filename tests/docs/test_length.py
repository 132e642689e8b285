from tests.docs.pages import PAGES, WRITTEN

MOST_WORDS = 32_000


def test_the_manual_stays_short():
    pages = (PAGES[name] for name in WRITTEN if not name.startswith("studyapp/"))

    assert sum(len(page.read_text(encoding="utf-8").split()) for page in pages) <= MOST_WORDS
