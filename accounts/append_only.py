"""Makes the database itself refuse to change or delete an audit event."""

from typing import Any

from django.db import connections

from accounts.models import AuditEvent

TABLE = AuditEvent._meta.db_table
REFUSAL = "The audit log is append-only."
TRIGGERS = {
    "sqlite": [
        f"CREATE TRIGGER IF NOT EXISTS audit_no_{verb} BEFORE {verb} ON {TABLE} "
        f"BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
        for verb in ("update", "delete")
    ],
    "postgresql": [
        "CREATE OR REPLACE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{REFUSAL}'; END $$",
        f"CREATE OR REPLACE TRIGGER audit_no_change BEFORE UPDATE OR DELETE ON {TABLE} "
        "FOR EACH ROW EXECUTE FUNCTION audit_refuse()",
    ],
}


def protect_audit_log(using: str, **kwargs: Any) -> None:
    """After every migration, not in one: SQLite drops a table's triggers whenever a column changes."""
    connection = connections[using]
    if TABLE in connection.introspection.table_names():
        with connection.cursor() as cursor:
            for statement in TRIGGERS[connection.vendor]:
                cursor.execute(statement)
