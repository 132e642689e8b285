"""The platforms that send participants. `interface` is the researcher's side of one, and `doors` the participant's."""

from annotation.recruiters.interface import Recruiter


def connect(name: str, sandbox: bool = False) -> Recruiter:
    """A client, set up from the environment. Its library is imported here, so that serving participants needs none."""
    if name == "prolific":
        from annotation.recruiters.prolific import Prolific

        return Prolific()
    if name == "mturk":
        from annotation.recruiters.mturk import MTurk

        return MTurk(sandbox)
    from annotation.recruiters.link import Link

    return Link()
