"""From mentions to rows of the name table: look-up, and search by vector, spelling and gloss."""
