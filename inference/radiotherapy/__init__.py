"""Radiotherapy targets, and the DICOM objects that carry contours, measurements and dose."""
