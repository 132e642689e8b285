"""The admin pages for launching a study, steering its recruitments and paying."""
