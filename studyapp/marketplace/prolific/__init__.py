"""The stand-in for Prolific.

It charges 33.3%, pays a repeated bonus request again, and shows a bonus after 10 seconds. It has a few filters, which
everyone passes, real block and allow lists, and no filter sets.
"""
