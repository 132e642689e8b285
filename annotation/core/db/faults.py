"""Tells a database's own troubles apart from mistakes in a query, and says what to do about each."""

import re
from enum import Enum

from django import db


class Fault(Enum):
    """Why the database cannot be used. Each value is safe to show to anyone."""

    BUSY = "The database stayed busy for too long. Try again."
    AWAY = "The database cannot be reached. Check that it is running, and DATABASE_URL if that is set."
    READ_ONLY = (
        "The database is read-only, so nothing can be saved. "
        "With SQLite, make its file and the -wal and -shm files beside it writable, and restart studyapp. "
        "With PostgreSQL, check that DATABASE_URL names no replica, and an account that may write."
    )
    FULL = "The database's disk is full or failing, so nothing can be saved. Free some space, or check the disk."
    DAMAGED = "The database is damaged. Restore a backup into a new one."
    REPLACED = "The database was replaced while this was under way, so it was stopped. Start it again."
    MOVED = "The database's file was moved, replaced or deleted while in use. Restart studyapp."


class Unusable(db.OperationalError):
    """A fault that studyapp noticed itself."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.value)
        self.fault = fault


# PostgreSQL's errors have codes. SQLite's, and those of a PostgreSQL that cannot be reached, are known by their words.
CODES = {
    Fault.BUSY: "40001|40P01|55P03|57014|53200|53300",
    Fault.AWAY: "08...|57P0.",
    Fault.READ_ONLY: "25006|42501",
    Fault.FULL: "53100|58030",
    Fault.DAMAGED: "XX001|XX002",
}
WORDS = {
    Fault.BUSY: "^database (table )?is locked|^locking protocol",
    Fault.READ_ONLY: "^attempt to write a readonly database",
    Fault.FULL: "^database or disk is full|^disk I/O error",
    Fault.DAMAGED: "^database disk image is malformed|^file is not a database",
    Fault.AWAY: r"^unable to open database file|\bconnection\b|^could not (connect|translate|receive|send)|^SSL ",
}


def fault_of(error: BaseException | None) -> Fault | None:
    """Classify a database fault. None for any other error, such as a missing table or a broken constraint."""
    if isinstance(error, Unusable):
        return error.fault
    if isinstance(error, db.InterfaceError):
        return Fault.AWAY
    if isinstance(error, db.Error) and (code := getattr(error.__cause__, "pgcode", None)):
        return next((fault for fault, codes in CODES.items() if re.fullmatch(codes, code)), None)
    if type(error) in (db.OperationalError, db.DatabaseError):
        return next((fault for fault, words in WORDS.items() if re.search(words, str(error))), None)
    return None


def explain(error: BaseException) -> str:
    """Word an error for whoever runs the installation. It quotes the database, which can name a host or account."""
    if isinstance(error, Unusable):
        return str(error)
    fault, said = fault_of(error), str(error).strip().partition("\n")[0].rstrip(".")
    return f"{fault.value if fault else 'The database cannot be used.'} It said: {said}."
