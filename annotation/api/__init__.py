"""The REST API. Only the root URLconf imports it, which serving a participant never loads."""
