"""The admin pages for model runs."""
