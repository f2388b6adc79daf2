"""Exporting the site file, and previewing what loading one would change. Loading it stays a command.

A file sets the programs that run on a cluster and the addresses that are trusted, which no browser may.
"""

from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_safe
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import StaffViewSet
from accounts.authentication import SignedInRequest
from accounts.models import ApiToken, User
from core.staff import staff_only
from portal.site_file import reading
from portal.site_file.export import export_site
from portal.site_file.preview import MAX_BYTES, preview_load

MEDIA_TYPE = "application/toml"


class SiteFileForm(forms.Form):
    file = forms.FileField(label=_("Upload a site file"), required=False, allow_empty_file=True)
    text = forms.CharField(
        label=_("Or paste one"),
        required=False,
        strip=False,
        max_length=MAX_BYTES,
        widget=forms.Textarea({"rows": 12, "class": "mono", "spellcheck": "false", "wrap": "off"}),
    )
    overrule = forms.BooleanField(
        label=_("As with --overrule"),
        required=False,
        help_text=_("The file then also undoes what was changed in the portal since it was last loaded."),
    )

    def clean_file(self) -> str | None:
        upload: UploadedFile | None = self.cleaned_data["file"]
        if upload is None:
            return None
        if len(content := upload.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise forms.ValidationError(_("This file is larger than %d MiB.") % (MAX_BYTES // 2**20))
        try:
            return reading.decode(content)
        except reading.Unreadable as error:
            raise forms.ValidationError(_("Line %(line)d: %(message)s") % error.mistake._asdict()) from None

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("file") is not None:
            self.cleaned_data["text"] = self.cleaned_data["file"]
        elif not (self.errors or self.cleaned_data["text"].strip()):
            self.add_error("file", _("Choose a file, or paste its text below."))
        return self.cleaned_data


@require_http_methods(["GET", "HEAD", "POST"])
@staff_only
def page(request: SignedInRequest) -> HttpResponse:
    form = SiteFileForm(request.POST, request.FILES) if request.method == "POST" else SiteFileForm()
    if not form.is_valid():
        return render(request, "console/site_file.html", {"form": form})
    text, overrule = form.cleaned_data["text"], form.cleaned_data["overrule"]
    preview, lines = preview_load(text, request.user, overrule=overrule), text.split("\n")
    context = {
        # A browser cannot be given the file back, so its text is there to be corrected.
        "form": SiteFileForm(initial={"text": text, "overrule": overrule}),
        "preview": preview,
        "overrule": overrule,
        "mistakes": [(mistake, lines[mistake.line - 1] if mistake.line else "") for mistake in preview.mistakes],
    }
    return render(request, "console/site_file.html", context)


@require_safe
@staff_only
def download(request: SignedInRequest) -> HttpResponse:
    return _as_download(request.user)


def _as_download(actor: User) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="site.toml"', "Cache-Control": "no-store"}
    return HttpResponse(export_site(actor), f"{MEDIA_TYPE}; charset=utf-8", headers=headers)


class SiteFileSerializer(serializers.Serializer[None]):
    text = serializers.CharField(max_length=MAX_BYTES, trim_whitespace=False)
    overrule = serializers.BooleanField(default=False, help_text="As with load_site --overrule.")


class MistakeSerializer(serializers.Serializer[None]):
    line = serializers.IntegerField(allow_null=True)
    message = serializers.CharField()


class LoadPreviewSerializer(serializers.Serializer[Any]):
    changed = serializers.ListField(child=serializers.CharField())
    kept = serializers.ListField(child=serializers.CharField(), help_text="Changed in the portal since the last load.")
    mistakes = MistakeSerializer(many=True, help_text="With any, the file would not be loaded.")


class SiteFileViewSet(StaffViewSet):
    scope = ApiToken.Scope.SITE
    serializer_class = LoadPreviewSerializer

    @extend_schema(responses={(200, MEDIA_TYPE): OpenApiTypes.STR})
    @action(["GET"], detail=False)
    def export(self, request: Request) -> HttpResponse:
        """The site as a file that `load_site` reads. For administrators."""
        return _as_download(self.actor)

    @extend_schema(request=SiteFileSerializer)
    @action(["POST"], detail=False)
    def preview(self, request: Request) -> Response:
        """What loading a site file would change. It changes nothing. For administrators."""
        return self.show(preview_load(actor=self.actor, **self.body(SiteFileSerializer)))
