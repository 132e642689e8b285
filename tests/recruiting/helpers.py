"""What several tests of recruiting share."""

import io
import re
from html import unescape

from django.core.management import call_command

from tests.admin.pages import body
from tests.support.studies import BLOCK, QUESTION

REASON = "No answers reached the study, and the code that was entered is not one that the study gives to anybody."
SCREENED = f"""{QUESTION}
[[question]]
name = "adult"
kind = "choice"
label = "Are you an adult?"
options = ["Yes", "No"]
gold = "Yes"

[[block]]
name = "screener"
check = "screener"
ask = ["adult"]
{BLOCK}"""


def hidden(page, name):
    return unescape(re.search(rf'name="{name}" value="([^"]*)"', body(page))[1])


def run(*arguments):
    call_command(*arguments, stdout=(out := io.StringIO()), stderr=(said := io.StringIO()))
    return out.getvalue().splitlines(), said.getvalue()
