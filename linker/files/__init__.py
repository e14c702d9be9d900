"""Tables as people save them; mention files in, results out."""
