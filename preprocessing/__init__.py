"""From records to training examples."""
