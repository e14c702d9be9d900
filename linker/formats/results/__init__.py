"""What the commands write: linked mentions, coded sheets and annotated documents."""
