"""Model runs: the gateway to models, its cache, and a model taking a study."""
