"""Tables and texts as people save them in; results out."""
