"""Texts that a page could mistake for something else."""

LOOKALIKES = ["null", "NA", "None", "nan", "N/A", "TRUE", "0", "1.10", "1e5", "007"]
MARKUP = ["{1; 2}", "{name}", "{base}", "{{ x }}", "}", "%s", "a <b> c", "&amp;", "**x**", "  two\n\n lines "]
