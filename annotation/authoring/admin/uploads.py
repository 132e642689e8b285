"""Files that a researcher sends from the browser."""

from io import BytesIO
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler

from annotation.authoring import archive
from annotation.authoring.examples import Upload


class LimitHandler(FileUploadHandler):
    """Stores nothing past the limit. The view still gets the file's name and size, and the rest of the form."""

    def receive_data_chunk(self, raw_data: bytes, start: int) -> bytes | None:
        return raw_data if start + len(raw_data) <= archive.MOST_UPLOAD_BYTES else None

    def file_complete(self, file_size: int) -> Any:
        if file_size > archive.MOST_UPLOAD_BYTES:
            return UploadedFile(BytesIO(), self.file_name, size=file_size)
        return None


def read(file: Any) -> Upload:
    """Read an uploaded file, or raise DesignError if it is too large."""
    archive.check_upload(file.name, file.size)
    return Upload(file.name, file.read())
