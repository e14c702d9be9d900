"""What a text says of a mention: whether it is denied, doubted, imagined, past or another's."""
