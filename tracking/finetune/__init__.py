"""Fine-tuning the segmentation model on a project's approved masks, and choosing the model in use."""
