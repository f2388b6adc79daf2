import gc
import weakref

from accounts import inbox
from accounts.models import User


def test_counting_keeps_nothing_of_the_page_that_asked(people):
    inbox._awaiting_sql.cache_clear()
    user = User.objects.get(pk=people.professor.pk)
    assert inbox.count_awaiting(user) == len(inbox.awaiting(user))
    kept = weakref.ref(user)
    del user
    gc.collect()
    assert kept() is None
