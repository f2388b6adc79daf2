from accounts.models import User

FIELDS = ("name", "username", "email", "affiliation", "supervisor", "is_supervisor", "is_staff")


def edit_person(client, person, **changes):
    """Posts the admin's form as a browser would, with the stored values in the other fields."""
    values = User.objects.values(*FIELDS).get(pk=person.pk) | changes
    sent = {name: value for name, value in values.items() if value not in (None, False)}
    return client.post(f"/admin/accounts/user/{person.pk}/change/", sent)
