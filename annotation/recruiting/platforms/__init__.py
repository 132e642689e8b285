"""One folder for each platform, and what they share. `studytext.platforms` is their registry."""
