"""The whole database, with its images and clips, as one file, which either kind of database can restore."""

from annotation.core.backups.archive import Summary, check
from annotation.core.backups.restoring import restore
from annotation.core.backups.saving import back_up, back_up_to

__all__ = ["Summary", "back_up", "back_up_to", "check", "restore"]
