"""The lexicon, and the lists of official titles that training fetches."""
