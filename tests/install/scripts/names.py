"""Runs inside any version, and lists what a site's programs and data may depend on."""

import argparse
import ast
import inspect
import sys
from pathlib import Path

from celery import current_app
from django.apps import apps
from django.conf import settings
from django.core.management import get_commands, load_command_class
from django.db import connection
from django.db.migrations import RunPython
from django.db.migrations.loader import MigrationLoader

from clusters import routines


def main():
    own = {app.name for app in apps.get_app_configs() if Path(app.path).parent == settings.CHECKOUT}
    commands = {name: load_command_class(app, name) for name, app in get_commands().items() if app in own}
    current_app.loader.import_default_modules()  # As a worker does. That registers the routines.
    return {
        "commands": [use for name, command in commands.items() for use in uses(name, command.create_parser("", name))],
        "settings": sorted(settings.PORTAL_SETTING_NAMES),
        "site-file keys": list(site_file_keys()),
        "routines": list(routines._registry),
        "stored choices": list(choices()),
        "migrations": dict(migrations(own)),
    }


def uses(words, parser):
    yield words
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from uses(f"{words} {name}", inner)
        else:
            yield from (f"{words} {flag}" for flag in action.option_strings)
            yield from (f"{words} {choice}" for choice in action.choices or ())


def site_file_keys():
    """Version 0.1 describes each table by a dictionary of its keys and their types, and later ones by a schema."""
    modules = [module for name, module in sys.modules.items() if "site_file" in name]
    for table in (value for module in modules for name, value in vars(module).items() if name.isupper()):
        if isinstance(table, dict) and all(isinstance(kind, type) for kind in table.values()):
            yield from (f"{key}: {kind.__name__}" for key, kind in table.items())
    if schema := sys.modules.get("portal.site_file.schema"):
        for model in schema.Keys.__subclasses__():
            described = model.model_json_schema()["properties"]
            yield from (f"{key}: {kind_of(details)}" for key, details in described.items())


def kind_of(details):
    kinds = {"string": "str", "integer": "int", "boolean": "bool", "array": "list", "object": "dict"}
    return "dict" if "$ref" in details else kinds.get(details.get("type"), "object")


def choices():
    """Among them are the jobs' states, the audit log's actions and the tokens' scopes."""
    for model in apps.get_models():
        for field in model._meta.fields:
            yield from (f"{model._meta.db_table}.{field.column} = {value}" for value, _label in field.flatchoices)


def migrations(own):
    """What each does, rather than its text, whose imports must follow the modules that they name."""
    loader = MigrationLoader(connection, replace_migrations=False)
    for (app, name), migration in loader.disk_migrations.items():
        if app in own:
            functions = [step.code for step in migration.operations if isinstance(step, RunPython)]
            yield (
                f"{app}.{name}",
                {
                    "after": sorted(migration.dependencies),
                    "sql": sorted(loader.collect_sql([(migration, False)])),
                    "python": [ast.unparse(ast.parse(inspect.getsource(function))) for function in functions],
                },
            )
