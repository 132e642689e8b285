"""The admin site itself: its sidebar, log-in, accounts and API tokens."""
