"""Text helpers and the value types of settings, which the app and the analysis share."""
