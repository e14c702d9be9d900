"""The files that a release has beside its collections."""

from loader.artifacts.drafts import Draft, draft_artifacts
from loader.artifacts.storing import check_artifact, earlier_forms, store_artifacts

__all__ = ["Draft", "check_artifact", "draft_artifacts", "earlier_forms", "store_artifacts"]
