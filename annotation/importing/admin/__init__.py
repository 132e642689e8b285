"""The console's pages for a table of answers from elsewhere."""
