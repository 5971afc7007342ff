"""The packages that make up the app. Each has a `urls` module, and may have `tasks`."""

FEATURES = [
    f"tracking.{name}"
    for name in (
        "accounts",
        "api",
        "jobs",
        "clinical",
        "scoring",
        "redcap",
        "intake",
        "exports",
        "contours",
        "survival",
        "cohort",
        "reading",
        "viewer",
        "reports",
        "lesions",
        "operations",
        "finetune",
    )
]
