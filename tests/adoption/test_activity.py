from datetime import UTC, date, datetime

from accounts.models import User
from adoption.activity import with_last_activity
from clusters.models import Login


def last_activity():
    return dict(with_last_activity(User.objects.all()).values_list("username", "last_active_on"))


def test_the_latest_of_a_sign_in_and_the_clusters_counts_and_none_is_unknown(login, people):
    signed_in = User.objects.filter(username__in=["student", "teammate", "professor"])
    signed_in.update(last_login=datetime(2024, 5, 1, 12, tzinfo=UTC))
    login.cluster.logins.note_activity({"student": date(2025, 1, 2), "teammate": date(2023, 1, 2)})
    found = last_activity()
    assert found["student"] == date(2025, 1, 2)
    assert found["teammate"] == found["professor"] == date(2024, 5, 1)
    assert found["coordinator"] is None


def test_older_news_never_lowers_it(login):
    for day in (date(2025, 1, 2), date(2024, 1, 2)):
        Login.objects.note_activity({"student": day, "stranger": day})
    assert last_activity()["student"] == date(2025, 1, 2)
