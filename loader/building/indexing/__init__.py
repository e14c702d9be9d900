"""From the name table to finished collections: compare, embed, write, verify."""
