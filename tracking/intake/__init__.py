"""Studies coming in: by upload, folder or PACS, to a patient's visit."""
