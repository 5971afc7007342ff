"""Training segmentation models: cases, recipes, losses and the one loop."""
