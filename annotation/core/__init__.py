"""What every feature builds on: state changes, jobs, locks, backups and the database backends."""
