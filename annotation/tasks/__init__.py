"""What workers do. Each module here names its jobs with `registry.job`, and is found without being listed."""
