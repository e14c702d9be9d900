"""Whether two texts mean the same. No index stores the answer, so its rules may change."""
