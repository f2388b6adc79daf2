"""The order in which people's work is done: the rule itself, and mail."""

import threading
from datetime import timedelta
from unittest import mock

import pytest
from celery import current_app
from django.core.mail import EmailMessage
from django.db import transaction
from django.utils import timezone

from accounts.approvals import admission, lifecycle
from accounts.auth.passwords import send_password_link
from accounts.mail.outbox import queue_mail, send_due_mail
from accounts.models import AccountRequest, Mail, User
from accounts.roster import Person
from accounts.roster.enrolment import enrol
from core.background import enqueue_on_commit
from core.turns import Turns, rounds
from tests.support import at_once

PUPILS = [f"pupil{number}" for number in range(10)]


def line_up(*names):
    for name in names:
        Mail.objects.create(caused_by=name[0], subject=name)


def serve(turns, work):
    def work_and_remove(mail):
        work(mail.subject)
        mail.delete()

    turns.serve(Mail.objects.all, work_and_remove)


def test_rounds_keep_each_persons_order_and_put_short_lines_first():
    assert rounds(["a1", "a2", "a3", "b1", "b2", "c1"], lambda name: name[0]) == [
        ["c1", "b1", "a1"],
        ["b2", "a2"],
        ["a3"],
    ]


def test_long_lines_alternate(db):
    done = []
    line_up("a1", "a2", "a3", "b1", "b2")
    serve(Turns(at_once=1, whose="caused_by", since="due_at"), done.append)
    assert done == ["a1", "b1", "a2", "b2", "a3"]


def test_a_stream_of_newcomers_does_not_starve_a_long_line(db):
    def work(name):
        done.append(name)
        if newcomers:
            line_up(newcomers.pop(0))

    done, newcomers = [], ["b1", "c1", "d1"]
    line_up("a1", "a2")
    serve(Turns(at_once=1, whose="caused_by", since="due_at"), work)
    assert done == ["a1", "b1", "a2", "c1", "d1"]


@pytest.mark.django_db(transaction=True)
def test_work_that_hangs_holds_one_thread_and_its_own_line():
    def hang(name):
        hanging.set()
        assert others_are_done.wait(30)
        done.append(name)

    def others():
        assert hanging.wait(30)
        serve(turns, done.append)
        others_are_done.set()

    turns, done = Turns(at_once=2, whose="caused_by", since="due_at"), []
    hanging, others_are_done = threading.Event(), threading.Event()
    line_up("a1", "a2", "b1", "b2")
    assert at_once(lambda: serve(turns, hang), others) == [None, None]
    assert done == ["b1", "b2", "a1", "a2"]


def test_no_more_threads_work_than_may(db):
    turns, by_a_second_thread = Turns(at_once=1, whose="caused_by", since="due_at"), []
    line_up("a1", "b1")
    serve(turns, lambda _name: serve(turns, by_a_second_thread.append))
    assert by_a_second_thread == []


def test_a_line_is_free_again_after_an_error(db):
    turns, done = Turns(at_once=1, whose="caused_by", since="due_at"), []
    line_up("a1")
    with pytest.raises(OSError, match="Broken"):
        serve(turns, mock.Mock(side_effect=OSError("Broken")))
    serve(turns, done.append)
    assert done == ["a1"]


def invite_a_class(people):
    enrol(
        people.professor, people.professor, "Sample", [Person(1, name, f"{name}@example.org") for name in PUPILS], None
    )


def approve_a_class(people):
    for name in PUPILS:
        fields = {"state": "pending", "email": f"{name}@example.org", "supervisor": people.professor}
        admission.approve(AccountRequest.objects.create(**fields), people.professor)


def let_a_class_expire(people):
    for name in PUPILS:
        User.objects.create_user(name, f"{name}@example.org", ends_on=timezone.localdate() - timedelta(days=1))
    lifecycle.expire()


def write_to_one_person(people):
    for _name in PUPILS:
        queue_mail(people.teammate.email, "accounts/mail/reopened.txt", person=people.teammate)


@pytest.mark.parametrize("burst", [invite_a_class, approve_a_class, let_a_class_expire, write_to_one_person])
def test_a_password_link_is_the_next_mail_to_go(people, burst, monkeypatch):
    def send(message):
        if not recipients:
            send_password_link(people.student.email)
        recipients.extend(message.to)

    recipients = []
    monkeypatch.setattr(EmailMessage, "send", send)
    burst(people)
    send_due_mail()
    assert (recipients.index(people.student.email), len(recipients)) == (1, len(PUPILS) + 1)


@pytest.mark.django_db(transaction=True)
def test_a_transaction_puts_one_message_of_a_kind_in_celerys_queue():
    with mock.patch.object(current_app, "send_task") as send_task:
        with transaction.atomic():
            enqueue_on_commit("task", 1)
            transaction.set_rollback(True)
        for _transaction in range(2):
            with transaction.atomic():
                for cluster_id in [1, 2] * 100:
                    enqueue_on_commit("task", cluster_id)
    assert [call.args[1] for call in send_task.call_args_list] == [(1,), (2,), (1,), (2,)]
