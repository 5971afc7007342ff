"""The options of an export, as the API takes them."""

from typing import Any

from rest_framework import serializers

from inference.radiotherapy.targets import MAX_MARGIN_MM, PRESET_NAMES
from tracking.exports import cohort, visit
from tracking.exports.sharing import SHARE_HELP
from tracking.exports.tables import TABLES


def _margin() -> serializers.FloatField:
    return serializers.FloatField(
        min_value=0, max_value=MAX_MARGIN_MM, required=False, allow_null=True, help_text="Replaces the preset's."
    )


class TargetOptions(serializers.Serializer[Any]):
    version = serializers.IntegerField(min_value=1, max_value=2**31 - 1, required=False, help_text="Else the current.")
    preset = serializers.ChoiceField(list(PRESET_NAMES.items()), default="gtv")
    ctv_low_mm = _margin()
    ctv_high_mm = _margin()
    ptv_mm = _margin()
    share = serializers.BooleanField(default=False, help_text=SHARE_HELP)


class DownloadOptions(TargetOptions):
    format = serializers.ChoiceField(list(visit.FORMATS), default="rtstruct")


class SendOptions(TargetOptions):
    node = serializers.CharField()
    objects = serializers.ListField(
        child=serializers.ChoiceField(list(visit.DICOM_OBJECTS)),
        default=list,
        help_text="By default the RTSTRUCT, after its images unless the hospital's systems hold them already.",
    )


class CohortOptions(serializers.Serializer[Any]):
    project = serializers.CharField(help_text="The project's name.")
    format = serializers.ChoiceField(list(cohort.FORMATS), default="xlsx")
    table = serializers.ChoiceField(list(TABLES), required=False, help_text="Else all in Excel, and the visits in CSV.")
    share = serializers.BooleanField(default=False, help_text=SHARE_HELP)


class NodeSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
