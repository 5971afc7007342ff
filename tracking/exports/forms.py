"""The options of an export, as the pages ask for them."""

from typing import Any

from django import forms
from django.conf import settings

from inference.radiotherapy.targets import MAX_MARGIN_MM, PRESET_NAMES
from tracking.exports import cohort, visit
from tracking.exports.sharing import SHARE_HELP
from tracking.exports.tables import TABLES


def _margin(name: str) -> forms.FloatField:
    return forms.FloatField(label=f"{visit.MARGINS[name]} (mm)", min_value=0, max_value=MAX_MARGIN_MM, required=False)


def _share() -> forms.BooleanField:
    return forms.BooleanField(label="For sharing outside the project", required=False, help_text=SHARE_HELP)


class VisitForm(forms.Form):
    """The button that was pressed gives either a `format` to download or a `node` to send to."""

    version = forms.IntegerField(min_value=1, max_value=2**31 - 1, widget=forms.HiddenInput)
    preset = forms.ChoiceField(label="Targets", choices=PRESET_NAMES)
    ctv_low_mm = _margin("ctv_low_mm")
    ctv_high_mm = _margin("ctv_high_mm")
    ptv_mm = _margin("ptv_mm")
    share = _share()
    format = forms.ChoiceField(choices=visit.FORMATS, required=False)
    node = forms.ChoiceField(choices=lambda: [(name, name) for name in settings.DICOM_NODES], required=False)
    objects = forms.MultipleChoiceField(
        label="What to send", choices=visit.DICOM_OBJECTS, required=False, widget=forms.CheckboxSelectMultiple
    )

    def clean(self) -> None:
        options = self.cleaned_data
        if not options.get("format") and not (options.get("node") and options.get("objects")):
            raise forms.ValidationError("Choose a file to download, or a node and what to send to it.")


class CohortForm(forms.Form):
    project = forms.ChoiceField()
    format = forms.ChoiceField(choices=cohort.FORMATS)
    table = forms.ChoiceField(
        choices={"": "All (in CSV, the visits)"} | {name: name.replace("_", " ").capitalize() for name in TABLES},
        required=False,
    )
    share = _share()

    def __init__(self, *args: Any, projects: list[str], **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["project"] = forms.ChoiceField(choices=[(name, name) for name in projects])
