"""What keeps a study that meets its limits from passing as sound."""
