"""Studies in the database: loading, versions, rehearsal copies, owners and preregistration."""
