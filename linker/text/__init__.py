"""Pure functions on text: normal forms, spelling variants, meaning, likeness and abbreviations."""
