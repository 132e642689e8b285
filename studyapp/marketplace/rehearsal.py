"""The marketplace as `demo` runs it: kept in the data directory, and the only platform that the process can reach."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from annotation.core.errors import Refusal
from studyapp.marketplace.exchange import Reply, Request
from studyapp.marketplace.server import Marketplace, Records

FILE = "marketplace.json"
SETTLE_SECONDS = 10
HANDOVER_SECONDS = 3


class KeptMarketplace(Marketplace):
    """Saves each change before it replies, so that a restart forgets nothing that a study was told."""

    def __init__(self, path: Path) -> None:
        self.path, self.saved = path, path.read_bytes() if path.exists() else b"{}"
        try:
            super().__init__(Records.model_validate_json(self.saved))
        except ValidationError:
            raise Refusal(f"{path} is damaged. Delete it to start with an empty rehearsal marketplace.") from None
        for stand_in in self.stand_ins.values():
            stand_in.settle_seconds = SETTLE_SECONDS

    def answer(self, request: Request) -> Reply:
        with self.lock:
            reply = super().answer(request)
            if (content := self.records.model_dump_json().encode()) != self.saved:
                draft = self.path.with_suffix(".new")
                draft.write_bytes(content)
                draft.replace(self.path)
                self.saved = content
            return reply


@contextmanager
def rehearsal(data_dir: Path, study_origin: str) -> Iterator[Marketplace]:
    """Serve the marketplace, and point this process and its children at it for the rest of their lives.

    The environment is not put back, because a job that is still running at the end must not meet a real platform.
    """
    try:
        lock = FileLock(data_dir / "marketplace.lock").acquire(timeout=HANDOVER_SECONDS)
    except Timeout:
        raise Refusal(f"A demo is already running on {data_dir}. Stop it, or set STUDYAPP_DATA_DIR.") from None
    with lock, KeptMarketplace(data_dir / FILE) as marketplace:
        marketplace.study_origin = study_origin
        for name, value in marketplace.environment().items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        yield marketplace
