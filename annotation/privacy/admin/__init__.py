"""The console's pages for withdrawals, erasure and the ethics packet."""
