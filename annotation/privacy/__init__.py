"""Withdrawal, erasing identities, and the packet for an ethics review."""
