"""The stand-in for MTurk.

It charges 20%, or 40% on the reward from 10 assignments. It refuses a repeated bonus token for 24 hours, and gives a
returned place's assignment id to the next worker. Its workers are all in the US, with 99% approval.
"""
