"""Where the rationale loop joins the other features. Every module here is imported at start."""
