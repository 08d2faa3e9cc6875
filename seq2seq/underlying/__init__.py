"""The selector of the underlying cause: a transformer that reads a certificate beside the findings of the rules."""
