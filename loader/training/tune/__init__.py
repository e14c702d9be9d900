"""`loader tune`: teach an encoder that the names of one concept belong together.

`model`, `batches` and `step` import nothing of the index or the sources, so that a machine with
only torch can check them.
"""
