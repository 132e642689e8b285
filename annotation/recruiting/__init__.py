"""Launches studies on platforms, syncs with them, and sends pay."""
