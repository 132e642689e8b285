"""The environment variables that name a host with MTurk's API.

The credentials are boto3's own: `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, or any other that it reads.
"""

from studytext.variables import Variable

ENDPOINT = Variable("AWS_ENDPOINT_URL_MTURK", "A host that has MTurk's API. It serves both sandbox and live launches.")
ANY_ENDPOINT = Variable("AWS_ENDPOINT_URL", "boto3's host for every service, used if the one for MTurk is not set.")
SUBMIT_URL = Variable("MTURK_SUBMIT_URL", "Where that host takes `/mturk/externalSubmit`, if not at the API's address.")
