"""Parses the text of a rationale into steps.

It accepts Markdown, bullets, steps that share a line, and trees that are nested by indentation. Steps keep the model's
own numbers, unless those repeat. A reply that does not parse, or has over 100 steps or 20 tree questions, is shown as
plain text, and feedback then points at "Whole rationale".
"""
