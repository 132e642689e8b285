"""Fills in and sends the console's forms as a browser would, starting from what the page holds."""

from html.parser import HTMLParser
from io import BytesIO

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from openpyxl import Workbook

from annotation.authoring import archive
from annotation.models import Draft
from tests.admin.pages import body

NEW = "admin:annotation_draft_new"


class Fields(HTMLParser):
    """What the page's forms would send untouched."""

    def __init__(self, response):
        super().__init__()
        self.values, self.inside = {}, None
        self.feed(body(response))

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, kind = given.get("name"), given.get("type")
        if tag in ("textarea", "select"):
            self.inside, self.values[name] = (tag, name), []
        elif tag == "option" and self.inside and ("selected" in given or not self.values[self.inside[1]]):
            self.values[self.inside[1]] = [given["value"]]
        elif tag == "input" and name and kind != "file" and (kind not in ("checkbox", "radio") or "checked" in given):
            self.values.setdefault(name, []).append(given.get("value", "on" if kind == "checkbox" else ""))

    def handle_data(self, data):
        if self.inside and self.inside[0] == "textarea":
            self.values[self.inside[1]] = [data.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self.values[self.inside[1]] = self.values[self.inside[1]] or [""]
            self.inside = None


def send(client, page, changes=None, **more):
    """Post the page's form back to its own address, with these changes."""
    address = f"{page.request['PATH_INFO']}?{page.request['QUERY_STRING']}"
    return client.post(address, Fields(page).values | (changes or {}) | more, follow=True)


def workbook(rows):
    book, data = Workbook(), BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(data)
    return data.getvalue()


def upload_table(client, name, content, start="label"):
    return client.post(reverse(NEW), {"start": start, "table": SimpleUploadedFile(name, content)}, follow=True)


def upload_folder(client, folder):
    """Returns the page of the draft's files."""
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    page = upload_table(client, "upload.zip", archive.pack(folder.name, files))
    return client.get(draft_url("files")) if page.redirect_chain else page


def draft_url(page):
    return reverse(f"admin:annotation_draft_{page}", args=[Draft.objects.latest("pk").pk])
