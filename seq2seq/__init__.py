"""The network, its training and search, confidence, and the model folder."""
