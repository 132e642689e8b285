"""The console's lists of people, answers and items, and a study's results."""
