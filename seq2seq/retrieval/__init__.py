"""Known wordings, found once in a batch of lines and handed to the network."""
