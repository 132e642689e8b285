class Refusal(Exception):
    """A request that cannot be met. Its message gives the cause and the remedy, and nothing has been changed."""
