"""What an editor asks about a job script: the words that it may offer, and the script's problems."""

from functools import cached_property

from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from clusters.models import Cluster, Login
from clusters.schedulers.scripts import Reading
from clusters.snapshot.capacity import composing_login
from jobs.composer import completion
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext
from jobs.composer.editor import LIVE_CODES, DraftEditor
from jobs.views.compose import composer_for


class SyntaxOnly(DraftEditor):
    """For staff who write a template with no login there. The other checks would say that no partition is theirs."""

    @cached_property
    def reading(self) -> Reading:
        return self.context.read("#!/bin/bash\n" if "script" in self.errors else self.draft.script)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def advice(request: SignedInRequest, slug: str) -> HttpResponse:
    """Unlike the composer's own call, it keeps no draft and never asks the cluster."""
    user = request.user
    cluster = get_object_or_404(Cluster.objects.visible_to(user), slug=slug)
    kind: type[DraftEditor]
    if user.is_staff and not composing_login(cluster, user):
        kind, composer = SyntaxOnly, Composer(ComposerContext(Login(cluster=cluster, user=user, name=user.username)))
    else:
        kind, composer = DraftEditor, composer_for(request, slug, [cluster])
    if request.method != "POST":
        return JsonResponse({"rules": completion.rules(composer.context)})

    editor, key = kind.posted(composer, request.POST), request.POST.get("fix", "")
    if key and not key.startswith(LIVE_CODES):
        editor.act("fix", key, request.POST, None)
    return JsonResponse({"script": editor.text, "problems": editor.problems()})
