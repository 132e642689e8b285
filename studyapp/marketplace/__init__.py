"""A stand-in for each recruiting platform, on a loopback port, for the tests and for `demo`. No real money moves.

They share no code with the clients, so that one misreading of a platform cannot pass on both sides.

Each starts with $10,000. Counts of eligible people are invented, and every demographic cell reads `SIMULATED`. None was
compared with the live service.
"""
