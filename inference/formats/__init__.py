"""Scans as files: NIfTI, DICOM and archives of them, and the choice of sequences in a study."""
