"""Making a study: starting from an example, drafts, previews and simulation."""
