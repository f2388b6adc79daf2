from django.urls import path

from allocations.views import runs, staff, tenures, usage

urlpatterns = [
    path("usage/", usage.usage, name="usage"),
    path("usage/jobs/", runs.runs_behind, name="usage-runs"),
    path("usage/waste/", usage.waste_report, name="waste"),
    path("usage/monthly-mail/", usage.monthly_mail, name="monthly-mail"),
    path("usage/utilisation/", staff.utilisation, name="utilisation"),
    path("usage/year/", staff.yearly_report, name="yearly-report"),
    path("usage/ledger/", staff.ledger, name="ledger"),
    path("usage/ledger/<slug:slug>/earlier/", tenures.earlier_runs, name="earlier-runs"),
    path("jobs/history/", runs.own_runs, name="own-runs"),
]
