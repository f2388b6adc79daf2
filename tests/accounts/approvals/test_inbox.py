from accounts.approvals import inbox, memberships


def test_the_count_is_of_every_kind_of_request_that_awaits_someone(people, astro, application):
    memberships.request_access(astro, people.student, "For my thesis")
    counts = [inbox.count_awaiting(person) for person in (people.professor, people.coordinator, people.student)]
    assert counts == [len(inbox.awaiting(people.professor)), 1, 0]
    assert application in inbox.awaiting(people.professor)
