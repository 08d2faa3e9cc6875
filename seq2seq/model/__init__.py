"""The line model: its network, input features, export and storage."""
