"""Running a model with torch. Importing this package takes seconds, so it is done when needed."""
