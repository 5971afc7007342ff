from typing import Any

from lit.celery import run_scheduler
from tracking.management.base import LitCommand


class Command(LitCommand):
    help = "Run the scheduler, which has the light workers requeue interrupted jobs and do other periodic work."

    def handle(self, *args: Any, **options: Any) -> None:
        run_scheduler()
