"""How scores, volumes and dates look on every page."""

from datetime import date, datetime
from functools import lru_cache
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html, json_script
from django.utils.safestring import SafeString, mark_safe

from inference.labels import COLORS
from tracking.access import Permission, project_ids

register = template.Library()

UNKNOWN = mark_safe('<span class="unknown" role="img" aria-label="unknown" title="Unknown">–</span>')


@lru_cache(maxsize=64)
def _badge(scheme: str, score: str | None) -> SafeString:
    if not score:
        return mark_safe('<span class="score none">not scored</span>')
    category, _, qualifier = score.partition(" ")
    badge = format_html(
        '<span class="score score-{}" title="{} {}">{}</span>', category.lower(), scheme, score, category
    )
    return format_html('{} <span class="qualifier">{}</span>', badge, qualifier.strip("()")) if qualifier else badge


@register.simple_tag
def btrads(score: str | None) -> SafeString:
    return _badge("BT-RADS", score)


@register.simple_tag
def rano(score: str | None) -> SafeString:
    return _badge("RANO", score)


@register.simple_tag
def structure_colors() -> SafeString:
    return json_script(COLORS, "structure-colors")


@register.filter
def manages_a_project(user: Any) -> bool:
    return project_ids(user, Permission.MANAGE).exists()


@register.filter
def ml(volume_ml: float | None) -> str:
    if not isinstance(volume_ml, int | float):
        return UNKNOWN
    return f"{volume_ml:.2f}" if 0 < volume_ml < 1 else f"{volume_ml:.1f}"


@register.filter
def percent(change: float | None) -> str:
    if not isinstance(change, int | float):
        return UNKNOWN
    # Cut, not rounded: +39.6% must not read as a cutoff of +40% that it did not reach.
    whole = int(round(change, 4))
    return f"{whole:+}%".replace("-", "−") if whole else "0%"


@register.filter
def change(since: tuple[float, float | None] | None) -> str:
    """A change in mL and in percent, as the percentage; growth from nothing has none, and is given in mL."""
    if not since:
        return UNKNOWN
    return f"{since[0]:+.1f} mL" if since[1] is None else percent(since[1])


@register.filter
def day(moment: date | None) -> str:
    if not moment:
        return UNKNOWN
    if isinstance(moment, datetime):
        moment = timezone.localdate(moment)
    return f"{moment.day} {moment:%b %Y}"
