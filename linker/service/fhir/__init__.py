"""The terminology operations of FHIR R4, under `/fhir`."""
