"""What is stored: the points' schema, manifests, the name table, and an open release."""
