"""What an editor asks about a job script: the words that it may offer, and the script's problems."""

from django.http import HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts.authentication import SignedInRequest
from jobs.composer import completion
from jobs.composer.editor import DraftEditor
from jobs.views.compose import composer_for


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def advice(request: SignedInRequest, slug: str) -> HttpResponse:
    """Unlike the composer's own call, it keeps no draft."""
    composer = composer_for(request, slug)
    if request.method != "POST":
        return JsonResponse({"rules": completion.rules(composer.context)})
    editor = DraftEditor.posted(composer, request.POST)
    if key := request.POST.get("fix"):
        editor.act("fix", key, request.POST, None)
    return JsonResponse({"script": editor.text, "problems": editor.problems()})
