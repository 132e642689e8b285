"""What people are owed: the ledger, budgets, approval and payout files. Nothing here calls a platform."""
