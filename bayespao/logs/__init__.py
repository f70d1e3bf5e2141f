"""Reading logs of outcomes, and reducing them to counts."""
