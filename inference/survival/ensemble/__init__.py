"""The image model: a Siamese ResNet50 and a k-NN that vote over slices through the tumour core."""
