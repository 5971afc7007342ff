"""Have the database refuse any change to the audit record, whichever code asks for it."""

from django.db import migrations

MESSAGE = "The audit record is append-only."
TRIGGERS = {
    "sqlite": [
        f"CREATE TRIGGER audit_no_{event} BEFORE {event} ON tracking_auditevent "
        f"BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END"
        for event in ("update", "delete")
    ],
    "postgresql": [
        "CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{MESSAGE}'; END $$",
        "CREATE TRIGGER audit_append_only BEFORE UPDATE OR DELETE ON tracking_auditevent "
        "FOR EACH ROW EXECUTE FUNCTION refuse_audit_change()",
    ],
}


def add_triggers(apps, schema_editor):
    for statement in TRIGGERS[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("tracking", "0001_initial")]
    operations = [migrations.RunPython(add_triggers)]
