"""The previews of archiving and of restoring a project, as the API shows them."""

from typing import Any

from rest_framework import serializers

from clusters.access.archiving import RestorePreview


class PreviewedPartitionSerializer(serializers.Serializer[Any]):
    cluster = serializers.CharField(source="cluster.slug")
    name = serializers.CharField()
    account = serializers.CharField()
    group = serializers.CharField()


class PreviewedAccountSerializer(serializers.Serializer[Any]):
    cluster = serializers.CharField(source="cluster.slug")
    name = serializers.CharField()


class PreviewedPersonSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(help_text="Of the access request or the renewal.")
    user = serializers.CharField(source="user.username")


class PreviewedAccessSerializer(serializers.Serializer[Any]):
    user = serializers.CharField(source="membership.user.username")
    ends_on = serializers.DateField(source="membership.ends_on", allow_null=True)
    accounts = PreviewedAccountSerializer(many=True)
    partitions = PreviewedPartitionSerializer(many=True)


class UngrantedAccessSerializer(serializers.Serializer[Any]):
    cluster = serializers.CharField(source="cluster.slug")
    login = serializers.CharField(source="name", help_text="Empty if the partition is open to outsiders.")
    place = serializers.CharField(help_text="The account, group or partition.")


class ArchivePreviewSerializer(serializers.Serializer[Any]):
    losing = PreviewedAccessSerializer(many=True)
    requests = PreviewedPersonSerializer(many=True, help_text="They would be withdrawn.")
    renewals = PreviewedPersonSerializer(many=True, help_text="They would be withdrawn.")
    staying = UngrantedAccessSerializer(many=True, help_text="The portal did not grant it, and leaves it.")
    version = serializers.CharField()


class RestorePreviewSerializer(serializers.Serializer[Any]):
    returning = PreviewedAccessSerializer(many=True)
    expired = PreviewedPersonSerializer(many=True, help_text="They would not come back.")
    coordinators = serializers.SerializerMethodField()
    accounts = PreviewedAccountSerializer(many=True)
    partitions = PreviewedPartitionSerializer(many=True)
    version = serializers.CharField()

    def get_coordinators(self, preview: RestorePreview) -> list[str]:
        return [person.username for person in preview.coordinators]
