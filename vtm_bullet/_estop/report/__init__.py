"""A study's or a fit's figures as HTML, JSON, CSV and pictures."""
