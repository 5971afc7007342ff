"""Filters that the API's lists share."""

from typing import Any

from django import forms
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema_field


@extend_schema_field(int)
class IdFilter(filters.Filter):
    field_class = forms.IntegerField

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, min_value=1, max_value=2**63 - 1, **options)


class ModifiedSinceFilter(filters.FilterSet):
    modified_since = filters.IsoDateTimeFilter(
        "modified_at", "gte", help_text="Only what changed at or after this time."
    )
