"""REDCap data dictionaries: the one that LIT ships, and a site's own."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, TypedDict

from django.db import models
from django.utils.html import strip_tags

from inference.errors import LitError
from inference.tables.reader import open_table
from inference.tables.spelling import keyword
from inference.tables.writer import csv_chunks
from tracking.redcap.fields import INSTRUMENTS, KEYS, RESULTS, RESULTS_INSTRUMENT

# The columns of a dictionary file, under the names that the API gives them.
COLUMNS = {
    "field_name": "Variable / Field Name",
    "form_name": "Form Name",
    "section_header": "Section Header",
    "field_type": "Field Type",
    "field_label": "Field Label",
    "select_choices_or_calculations": "Choices, Calculations, OR Slider Labels",
    "field_note": "Field Note",
    "text_validation_type_or_show_slider_number": "Text Validation Type OR Show Slider Number",
    "text_validation_min": "Text Validation Min",
    "text_validation_max": "Text Validation Max",
    "identifier": "Identifier?",
    "branching_logic": "Branching Logic (Show field only if...)",
    "required_field": "Required Field?",
    "custom_alignment": "Custom Alignment",
    "question_number": "Question Number (surveys only)",
    "matrix_group_name": "Matrix Group Name",
    "matrix_ranking": "Matrix Ranking?",
    "field_annotation": "Field Annotation",
}
VALIDATION = "text_validation_type_or_show_slider_number"
BUILT_IN_CHOICES = {"yesno": "1, Yes | 0, No", "truefalse": "1, True | 0, False"}
MAX_FIELDS = 20_000


class Field(TypedDict):
    name: str
    label: str
    # Code and label.
    choices: list[list[str]]
    identifier: bool


def site_field(entry: Mapping[str, str]) -> Field:
    """From one entry of a dictionary, in the API's form."""
    kind = entry["field_type"].lower()
    listed = entry["select_choices_or_calculations"] if kind in ("radio", "dropdown", "checkbox") else ""
    choices = (choice.partition(",") for choice in re.split(r"[|\n]", BUILT_IN_CHOICES.get(kind, listed)))
    return Field(
        name=entry["field_name"].lower(),
        label=" ".join(strip_tags(entry["field_label"]).split()),
        choices=[[code.strip(), strip_tags(label).strip()] for code, comma, label in choices if comma],
        identifier=entry["identifier"].lower().startswith("y") or entry[VALIDATION] in ("email", "phone", "ssn"),
    )


def read_dictionary(file: Path | IO[bytes]) -> list[Field]:
    aliases = {name: (keyword(title),) for name, title in COLUMNS.items()}
    required = ("field_name", "field_type", "field_label", "select_choices_or_calculations", "identifier")
    fields = []
    with open_table(file, required=required, aliases=aliases) as table:
        for row in table:
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", row.text("field_name") or "") or not row.text("field_type"):
                raise row.error("field_name", "is not a REDCap field with a name and a type")
            fields.append(site_field({name: row.text(name) or "" for name in COLUMNS}))
            if len(fields) > MAX_FIELDS:
                raise LitError(f"The dictionary has more than {MAX_FIELDS:,} fields.")
    if not fields:
        raise LitError("The dictionary has no fields.")
    return fields


def _entry(name: str, form: str, label: str, **more: str) -> dict[str, str]:
    named = {"field_name": name, "form_name": form, "field_label": label, "field_type": "text"}
    return dict.fromkeys(COLUMNS, "") | named | more


def _input_for(field: Any) -> dict[str, str]:
    if field.choices:
        choices = " | ".join(f"{code}, {label}" for code, label in field.choices)
        return {"field_type": "radio", "select_choices_or_calculations": choices}
    if isinstance(field, models.BooleanField):
        return {"field_type": "yesno"}
    if isinstance(field, models.DateField):
        return {VALIDATION: "date_ymd"}
    if isinstance(field, models.CharField):
        return {}
    lowest, highest = (str(validator.limit_value) for validator in field.validators[:2])
    validation = "number" if isinstance(field, models.FloatField) else "integer"
    return {VALIDATION: validation, "text_validation_min": lowest, "text_validation_max": highest}


def shipped_entries() -> Iterator[dict[str, str]]:
    yield _entry("record_id", "patient", KEYS["record_id"], field_note="The patient's code in LIT")
    for instrument in INSTRUMENTS:
        for name, (attribute, label) in instrument.targets.items():
            yield _entry(name, instrument.name, label, **_input_for(instrument.model._meta.get_field(attribute)))
    for name, (label, validation) in RESULTS.items():
        # The space keeps a spreadsheet from taking REDCap's action tag for a formula.
        yield _entry(name, RESULTS_INSTRUMENT, label, field_annotation=" @READONLY", **{VALIDATION: validation})


def shipped_dictionary() -> str:
    """As REDCap's Data Dictionary page takes it."""
    return "".join(csv_chunks(list(COLUMNS.values()), (list(entry.values()) for entry in shipped_entries())))
