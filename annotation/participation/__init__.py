"""Taking part: claiming a slot, consent, moving through the pages, and a study's progress."""
