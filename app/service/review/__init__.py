"""The review of a stored batch over HTTP: its JSON, its routes, and the preview of its file."""
