"""Select a cause from several sources: a network for each, an expert that combines them, and its confidence."""
