"""Linking or annotating a whole file: on several cores, and in bounded memory."""
