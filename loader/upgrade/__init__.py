"""`loader upgrade`: the only code that knows the formats of earlier versions."""
