"""The portal's routes, and beside them the baseline: 50 rows in a table of eight columns, and nothing around it."""

from django.http import HttpRequest, HttpResponse
from django.template import engines
from django.urls import path

from clusters.models import QueueEntry
from portal import urls

TEMPLATE = engines["django"].from_string("""<!doctype html>
<title>Plain</title>
<p>{{ user }}</p>
<table>
  {% for row in rows %}
    <tr>
      <td>{{ row.scheduler_id }}</td><td>{{ row.name }}</td><td>{{ row.owner }}</td><td>{{ row.partition }}</td>
      <td>{{ row.state }}</td><td>{{ row.nodes }}</td><td>{{ row.cpus }}</td><td>{{ row.submitted_at }}</td>
    </tr>
  {% endfor %}
</table>""")


def plain(request: HttpRequest) -> HttpResponse:
    return HttpResponse(TEMPLATE.render({"rows": QueueEntry.objects.order_by("pk")[:50]}, request))


urlpatterns = [*urls.urlpatterns, path("plain/", plain)]
