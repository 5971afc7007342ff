from tracking.intake import spool
from tracking.jobs.queue import periodic


@periodic(seconds=300)
def tidy_spool() -> None:
    spool.tidy()
