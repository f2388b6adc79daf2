"""Runs inside any version. It reads tables and not models, so that nothing is seen through today's code."""

from django.db import connection


def main():
    """For each table, its rows by primary key."""
    with connection.cursor() as cursor:
        return {table: rows_of(table, cursor) for table in connection.introspection.table_names()}


def rows_of(table, cursor):
    key = connection.introspection.get_primary_key_column(cursor, table)
    cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
    columns = [column[0] for column in cursor.description]
    rows = [dict(zip(columns, values, strict=True)) for values in cursor.fetchall()]
    return {str(row[key]): row for row in rows}
