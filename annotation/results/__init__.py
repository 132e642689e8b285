"""The export, exclusions, quality flags, masking, reports and power."""
