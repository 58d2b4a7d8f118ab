"""The shortest way to roll a ball between two poses."""
