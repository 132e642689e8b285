"""The platforms that send participants. `interface` is the researcher's side of one, and `doors` the participant's."""

from annotation.recruiting.platforms.interface import Recruiter


def connect(name: str, sandbox: bool = False) -> Recruiter:
    """A client, set up from the environment. Its library is imported here, so that serving participants needs none."""
    if name == "prolific":
        from annotation.recruiting.platforms.prolific.client import Prolific

        return Prolific()
    if name == "mturk":
        from annotation.recruiting.platforms.mturk.client import MTurk

        return MTurk(sandbox)
    from annotation.recruiting.platforms.link.client import Link

    return Link()
