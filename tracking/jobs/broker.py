"""Celery's part. A message only says that a queue has work, and the worker then takes its most urgent job."""

import logging

from celery import Celery
from django.db import close_old_connections

from tracking.jobs.queue import PERIODIC
from tracking.jobs.runner import run_next

logger = logging.getLogger(__name__)

app = Celery("lit", fixups=[])
app.config_from_object("django.conf:settings", namespace="CELERY")


@app.task(name="lit.work")
def work(queue: str) -> None:
    close_old_connections()
    while run_next(queue):
        close_old_connections()


@app.task(name="lit.periodic")
def run_periodic(name: str) -> None:
    close_old_connections()
    PERIODIC[name][0]()


def wake(queue: str) -> None:
    try:
        with app.connection_for_write(connect_timeout=2) as connection:
            connection.ensure_connection(max_retries=0)
            work.apply_async([queue], queue=queue, connection=connection)
    except Exception as error:
        # The job is safe in the database whatever the broker's trouble is, and the sweep calls the workers again.
        logger.warning("The broker did not take a message: %s", type(error).__name__)
