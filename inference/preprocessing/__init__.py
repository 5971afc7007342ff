"""From raw scans to what a network reads. Training and inference share all of it."""
