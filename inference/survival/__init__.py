"""Overall survival of patients with glioblastoma, from what is known before the operation."""
