"""What a researcher can set out to learn, and the first study file for that goal and their table."""

from annotation.authoring.goals.catalogue import GOALS, Goal, first_settings
from annotation.authoring.goals.roles import ROLES, Roles, guess_roles

__all__ = ["GOALS", "ROLES", "Goal", "Roles", "first_settings", "guess_roles"]
