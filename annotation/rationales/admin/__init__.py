"""The console's pages for generating, revising and judging rationales."""
