"""Backs the test's own database up, and puts it back as `restore` does."""

import json
from io import StringIO

from django.apps import apps
from django.core import serializers
from django.core.management import call_command
from django.db import transaction
from django.test import Client
from django.utils import timezone

from portal.review import holding


class Backup:
    def __init__(self):
        ours = [model for model in apps.get_models() if model._meta.app_label not in ("auth", "contenttypes")]
        self.rows = serializers.serialize("python", (row for model in ours for row in model._base_manager.all()))
        self.made_at = timezone.now()

    def restore(self):
        call_command("flush", interactive=False, reset_sequences=False)
        with transaction.atomic():
            for row in serializers.deserialize("python", self.rows):
                row.save()
        holding.hold(self.made_at)
        holding.before_serving()


def review(*arguments):
    call_command("review_restore", "--json", *arguments, stdout=(output := StringIO()))
    return json.loads(output.getvalue())


def differences():
    return {item["id"] for item in review()["items"] if not item["suggested"]}


def reviewer(person):
    client = Client()
    assert client.post(review("--link", person.email)["link"]).url == "/restore/"
    return client
