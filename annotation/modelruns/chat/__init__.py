"""The calls behind a live chat: making them, and checking that its models answer."""
