"""The pages on which a researcher starts, edits, previews and rehearses a study."""
