"""How close segmentations come to reference labels."""
