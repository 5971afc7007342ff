"""Short ways to write a history. Days count from 1 January 2024."""

from datetime import date, timedelta

from tracking.criteria.assess import assess
from tracking.criteria.history import Course, History, NewLesion, Scan, Surgery, exact
from tracking.criteria.rules import choose_rules


def day(number):
    return date(2024, 1, 1) + timedelta(days=number)


def scan(number, enhancing, flair=20, *, steroid=0, bevacizumab=False, lesion=None, **facts):
    return Scan(
        day(number),
        exact(enhancing),
        exact(flair),
        key=number,
        steroid_mg=exact(steroid),
        bevacizumab=bevacizumab,
        new_lesions=(lesion,) if lesion else (),
        **facts,
    )


def lesion(ml=1, *, outside=None, measurable=None):
    return NewLesion(exact(ml), measurable, outside)


def history(*scans, operations=(0,), courses=((28, 70),), **facts):
    """By default, operated on day 0 and irradiated until day 70."""
    return History(
        scans=scans,
        operations=tuple(each if isinstance(each, Surgery) else Surgery(day(each)) for each in operations),
        courses=tuple(Course(start and day(start), end and day(end)) for start, end in courses),
        **facts,
    )


def assessed(*scans, rules="", cutoffs=None, **facts):
    return assess(history(*scans, **facts), choose_rules(rules, cutoffs=cutoffs))
