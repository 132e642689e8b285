"""The fixed phrases of a screen that asks for feedback on a rationale."""

FEEDBACK_PHRASES: dict[str, str] = {}
