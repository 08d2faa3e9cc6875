"""The formats that other systems define."""
