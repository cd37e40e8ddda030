"""The config's schema, YAML loading and overrides."""
