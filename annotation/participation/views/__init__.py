"""The pages that participants get. They need no session, cookie or JavaScript."""
