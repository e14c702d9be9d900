"""The files that a release has beside its collections."""

from loader.artifacts.drafts import Draft, draft_artifacts
from loader.artifacts.storing import earlier_forms, store_artifacts

__all__ = ["Draft", "draft_artifacts", "earlier_forms", "store_artifacts"]
