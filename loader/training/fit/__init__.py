"""`loader fit`: learn ranking, confidence and the finding of mentions from gold mentions."""
