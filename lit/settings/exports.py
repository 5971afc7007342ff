"""The DICOM nodes that exports may be sent to."""

from lit.settings.environment import env

# For example: Planning=ARIA@10.0.0.7:104,Archive=PACS@pacs.example.org:11112
DICOM_NODES = env.dict("LIT_DICOM_NODES", default={})
DICOM_CALLING_AE_TITLE = env.str("LIT_DICOM_CALLING_AE_TITLE", "LIT")
