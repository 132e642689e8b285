"""A plain link. No platform stands behind it, so nobody confirms work and the researcher pays by hand."""
