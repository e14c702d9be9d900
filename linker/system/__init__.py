"""What any program needs of its machine: workers, files, caches, progress and the terminal."""
