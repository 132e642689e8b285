"""A stand-in for each recruiting platform, on a loopback port, for the tests and for `demo`. No real money moves.

They share no code with the clients, so that one misreading of a platform cannot pass on both sides.

Each starts with $10,000. The pretend Prolific charges 33.3%, pays a repeated bonus request again, and shows a bonus
after 10 seconds. It has a few filters, which everyone passes, real block and allow lists, and no filter sets. The
pretend MTurk charges 20%, or 40% on the reward from 10 assignments. It refuses a repeated bonus token for 24 hours, and
gives a returned place's assignment id to the next worker. Its workers are all in the US, with 99% approval. Counts of
eligible people are invented, and every demographic cell reads `SIMULATED`. Neither was compared with the live service.
"""
