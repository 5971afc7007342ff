"""Celery's part. A message only says that a queue has work, and the worker then takes its most urgent job."""

import logging
import sqlite3
import threading
from contextlib import closing

from celery import Celery
from django.conf import settings
from django.db import close_old_connections
from kombu.transport import sqlalchemy

from tracking.jobs.queue import PERIODIC, QUEUES
from tracking.jobs.runner import run_next

logger = logging.getLogger(__name__)

app = Celery("lit", fixups=[])
app.config_from_object("django.conf:settings", namespace="CELERY")
# The default adds up to a second to every job. As a transport option, this would be passed on to SQLAlchemy.
sqlalchemy.Transport.polling_interval = 0.2

# A light worker keeps its other threads for periodic tasks, so that long jobs cannot hold up the sweep.
job_slots = threading.Semaphore(2)
periodic_locks: dict[str, threading.Lock] = {}


@app.task(name="lit.work")
def work(queue: str) -> None:
    if job_slots.acquire(blocking=False):
        try:
            close_old_connections()
            while run_next(queue):
                close_old_connections()
        finally:
            job_slots.release()


@app.task(name="lit.periodic")
def run_periodic(name: str) -> None:
    lock = periodic_locks.setdefault(name, threading.Lock())
    if lock.acquire(blocking=False):
        try:
            close_old_connections()
            PERIODIC[name][0]()
        finally:
            lock.release()


def wake(queue: str) -> None:
    try:
        with app.producer_or_acquire() as producer:
            producer.connection.ensure_connection(max_retries=0)
            work.apply_async([queue], queue=queue, producer=producer)
    except Exception as error:
        # The job is safe in the database whatever the broker's trouble is, and the sweep calls the workers again.
        logger.warning("The broker did not take a message: %s", type(error).__name__)


def prepare_broker() -> None:
    """Make the queues before several processes race to."""
    for queue in QUEUES:
        wake(queue)


def forget_delivered_messages() -> None:
    """The SQLAlchemy transport only hides them, so its file would grow for ever."""
    if settings.CELERY_BROKER_URL.startswith("sqla+"):
        with closing(sqlite3.connect(settings.BROKER_FILE, timeout=30)) as database, database:
            database.execute("DELETE FROM kombu_message WHERE NOT visible")
