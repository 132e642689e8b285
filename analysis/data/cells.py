"""The one definition of how many usable people a cell still needs, for the admin, recruiting and the report."""


def still_needed(wanted: int, usable: int) -> int:
    """Someone is usable who completed the study, fills a place of its current version, and is not excluded.

    One cell's extra people make up for no other cell's lack.
    """
    return max(0, wanted - usable)
