"""Qdrant's engine in-process: one Edge shard a collection, in a folder."""
