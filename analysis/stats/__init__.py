"""Statistics on plain arrays. Nothing here knows of exports or studies."""
