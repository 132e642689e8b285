"""The settings of `study.toml`: their grammar, their phrases, their hash and their JSON Schema."""
