def drawn(form):
    """What a browser would send, if nothing were typed."""
    values = {field.html_name: field.value() for field in form if not field.field.disabled}
    return {name: getattr(value, "username", value) for name, value in values.items() if value not in (None, False)}


def edit_person(client, person, **changes):
    path = f"/people/{person.pk}/edit/"
    values = drawn(client.get(path).context["form"]) | changes
    return client.post(path, {name: value for name, value in values.items() if value not in (None, False)})
