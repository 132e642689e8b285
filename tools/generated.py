"""The pages of the manual that `make docs` writes, each with the function that gives its text."""

from tools import gallery, reference

GENERATED = {**reference.PAGES, gallery.PAGE: gallery.page}
