"""One reader for motion: programs and recorded stops, from tables, YAML and bags."""
