"""The files that a release has beside its collections."""

from loader.artifacts.names import name_table
from loader.artifacts.storing import check_artifact

__all__ = ["check_artifact", "name_table"]
