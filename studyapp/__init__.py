"""The project: its settings, command, server and worker, the examples, and the rehearsal marketplace."""
