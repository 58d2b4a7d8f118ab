"""What surrounds the arm: keep-out zones, and how far away people must stay."""
