"""Reading and writing the tables and texts that users bring."""
