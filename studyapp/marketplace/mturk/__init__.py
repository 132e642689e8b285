"""The stand-in for MTurk."""
