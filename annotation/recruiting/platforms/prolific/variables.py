"""The environment variables that connect to a Prolific account."""

from studytext.variables import Variable

LIVE_API = "https://api.prolific.com/api/v1"
TOKEN = Variable("PROLIFIC_API_TOKEN", "The token that you made in Prolific's settings.")
WORKSPACE = Variable("PROLIFIC_WORKSPACE", "The id of the workspace to use. If you have several, a launch lists them.")
PROJECT = Variable("PROLIFIC_PROJECT", "The id of the project to use. If you have several, a launch lists them.")
API_URL = Variable("PROLIFIC_API_URL", f"The address of the API. By default `{LIVE_API}`.")
