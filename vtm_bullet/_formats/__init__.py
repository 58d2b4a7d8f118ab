"""Units, YAML, tables and the declaration of a file's keys. It knows no robot."""
