"""Many stops of one scenario: their inputs, their summaries, and the two ways to run them."""
