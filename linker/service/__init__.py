"""The HTTP API: a thin shell over `Linker`."""
