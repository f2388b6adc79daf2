import pytest

from clusters.access import progress, proof
from clusters.access.grants import GrantKey
from clusters.access.turns import Turn
from clusters.models import Grant, Login


def test_a_worker_killed_as_it_proves_a_group_leaves_the_group_known(login, monkeypatch):
    def advance_and_die(*arguments):
        progress.advance(*arguments)
        raise SystemExit

    grant = Grant.objects.create(login=login, account="astro", is_group=True, state=Grant.State.JOINING)
    monkeypatch.setattr(proof, "wanted_grants", lambda cluster: {GrantKey.of(grant): []})
    monkeypatch.setattr(proof, "_identify", lambda login: (login.uid, ["astro"]))
    monkeypatch.setattr(proof, "advance", advance_and_die)
    with pytest.raises(SystemExit):
        proof.prove_grants(login.cluster, Turn())
    assert Login.objects.get(pk=login.pk).groups == ["astro"]
