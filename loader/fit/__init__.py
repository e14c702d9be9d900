"""`loader fit`: learn ranking, confidence and the finding of mentions from gold mentions."""

from loader.fit.flow import FitReport, fit

__all__ = ["FitReport", "fit"]
