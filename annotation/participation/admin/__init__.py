"""Admin pages for the progress of a study and for decisions about a participant."""
