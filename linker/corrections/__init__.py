"""People's decisions on terms: their log, finding the one for a mention, and applying it."""
