"""Builds and updates the linker's index. Its interface is the `loader` command."""
