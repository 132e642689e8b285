"""Reads a person's id from an entry link's parameters."""

import re
from collections.abc import Mapping

from studytext.platforms import PLATFORM_NAMES

PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"  # The `assignmentId` of someone who has not accepted the task.
# Where several are given, the first wins. So a name that could mean something else comes late.
USUAL_NAMES = (
    "participant",
    *(entry.id_parameter for entry in PLATFORM_NAMES.values() if entry.id_parameter),
    "participantId",  # CloudResearch Connect
    "respondent_user_id",  # Respondent
    "survey_code",  # SONA, under any of the names that researchers give it
    "sona_id",
    "psid",  # Dynata
    "rid",  # Cint and Lucid
    "pid",
    "id",
)
UNFILLED = re.compile(
    r"""
      \{.+\}                                   # {{%PERSON_ID%}}, ${e://Field/id}, {id}
    | %[a-z_][\w.:-]*%(?![0-9a-f]{2})          # %SURVEY_CODE% and [%RID%], but not an id that was encoded twice
    | [a-z_]%+$                                # %CASE_ID%, whose start is read as an escape
    | \*\|.+\|\*                               # *|UNIQID|*
    | ^\[.+\]$ | ^<[^<>]+>$ | ^<<.+>>$ | ^«.+»$
    | ^\$[a-z_]\w*\$?$ | ^(\#+|@@|__|~)\w+?\1$
    | ^(undefined|null|none|nan|n/a|\#n/a)$    # What a script or a spreadsheet writes for a missing value
    | ^(?-i:X{3,7})$                           # As instructions write "your id here"
    """,
    re.IGNORECASE | re.VERBOSE,
)


def read_id(query: Mapping[str, str], *names: str) -> str:
    """The first of these parameters that has a value. A placeholder that was never filled in is no value.

    A link that was put together by hand may spell a name in other letter case, or with other word separators.
    """
    given = ((key, value.strip()) for name in names for key, value in query.items() if _plain(key) == _plain(name))
    return next((value for key, value in given if value and not _is_unfilled(key, value)), "")


def _is_unfilled(key: str, value: str) -> bool:
    return bool(UNFILLED.search(value[:200])) or _plain(value) in map(_plain, (key, *USUAL_NAMES))


def _plain(name: str) -> str:
    """Normalise a parameter's name. This also mends a link whose `&` was escaped for HTML on its way."""
    return name.lower().removeprefix("amp;").replace("_", "").replace("-", "")
