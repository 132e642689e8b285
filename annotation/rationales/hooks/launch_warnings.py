"""Warns before a launch freezes rationales that are not all there."""

from annotation.rationales.loop import generating
from annotation.recruiting.proposals import LAUNCH_WARNINGS

LAUNCH_WARNINGS.append(generating.caution)
