"""Linking a whole file: on several cores, and in the same memory however long it is."""
