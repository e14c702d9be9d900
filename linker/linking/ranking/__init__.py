"""From candidates to results: features as named columns, scores, confidence and abstention."""
