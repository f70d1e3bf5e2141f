"""What may run, what it costs, and when the verdict is decided."""
