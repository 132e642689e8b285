from annotation.models.answers import Rating, Response, Trial
from annotation.models.events import Event
from annotation.models.money import Payment
from annotation.models.people import Assignment, Participant, Recruitment
from annotation.models.studies import Item, Slot, SourceFile, Study, Version

__all__ = [
    "Assignment",
    "Event",
    "Item",
    "Participant",
    "Payment",
    "Rating",
    "Recruitment",
    "Response",
    "Slot",
    "SourceFile",
    "Study",
    "Trial",
    "Version",
]
