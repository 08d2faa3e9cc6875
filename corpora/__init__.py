"""Records, ICD-10 codes, file formats, terminologies and the lexicon."""
