"""Concepts, their codes, levels and hierarchy, and what became of them; facts about UMLS."""
