"""How alike two texts are, by their spelling, their sounds and their words."""
