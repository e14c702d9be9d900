"""`loader copy`: a release and the corrections, from one store to another."""
