"""Makes the database itself refuse to change or delete an audit event, or to take it off a person's file."""

from typing import Any

from django.db import connections

from accounts.models import AuditedPerson, AuditEvent

TABLES = {"audit": AuditEvent._meta.db_table, "audited_person": AuditedPerson._meta.db_table}
REFUSAL = "The audit log is append-only."


def _triggers(vendor: str, name: str, table: str) -> list[str]:
    if vendor == "sqlite":
        return [
            f"CREATE TRIGGER IF NOT EXISTS {name}_no_{verb} BEFORE {verb} ON {table} "
            f"BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
            for verb in ("update", "delete")
        ]
    return [
        "CREATE OR REPLACE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{REFUSAL}'; END $$",
        f"CREATE OR REPLACE TRIGGER {name}_no_change BEFORE UPDATE OR DELETE ON {table} "
        "FOR EACH ROW EXECUTE FUNCTION audit_refuse()",
    ]


def protect_audit_log(using: str, **kwargs: Any) -> None:
    """After every migration, not in one: SQLite drops a table's triggers whenever a column changes."""
    connection = connections[using]
    present = connection.introspection.table_names()
    with connection.cursor() as cursor:
        for name, table in TABLES.items():
            for statement in _triggers(connection.vendor, name, table) if table in present else []:
                cursor.execute(statement)
