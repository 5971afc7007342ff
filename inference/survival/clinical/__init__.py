"""The default model: age, tumour volumes and clinical facts. Prediction needs numpy alone."""
