"""BT-RADS and RANO as pure functions over one patient's history. No Django."""
