"""How the arm moves before a stop."""
