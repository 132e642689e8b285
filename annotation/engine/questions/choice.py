"""The `choice` kind of question."""

from annotation.engine.questions.base import Each
from annotation.engine.questions.closed import WithOptions


class Choice(WithOptions):
    """Radio buttons or checkboxes. Stores the option, or a JSON array of those ticked."""

    template = "participation/fields/choice.html"
    can_be_imported = True

    many: bool = False
    """Checkboxes, so that several options can be ticked."""
    each: Each = None

    @property
    def takes_many(self) -> bool:
        return self.many
