"""Most of these must fail. test_plugin.py checks how."""

import contextlib
import unittest

import pytest
from support import WITH_SHOP, ask_for_code, shop_for

import sentproof


@pytest.fixture
def shop(mail):
    with shop_for(mail.smtp) as url:
        yield url


def get_code(mail, shop, name):
    ask_for_code(shop, mail.address(name))
    return mail.expect(to=mail.address(name), subject="Your code")


def test_sound(mail, shop):
    assert len(get_code(mail, shop, "ana").codes[0]) == 6
    mail.drained()


def test_resend(mail, shop):
    assert get_code(mail, shop, "ana").message_id != get_code(mail, shop, "ana").message_id
    mail.drained()


@pytest.mark.parametrize("bug", ["twice", "leak"])
def test_bug(mail, shop, bug):
    get_code(mail, shop, bug)
    mail.drained()


def test_late(mail, shop):
    get_code(mail, shop, "late")


@pytest.mark.sentproof(within="50ms", settle="50ms")
def test_no_mail(mail):
    mail.expect(subject="Never")


@pytest.mark.sentproof(within="50ms", settle="50ms")
def test_caught(mail):
    with contextlib.suppress(sentproof.Failure):
        mail.expect(subject="Missed")


def test_own_failure(mail, shop):
    message = get_code(mail, shop, "twice")
    mail.drained()
    assert message.subject == "Another"


class TestCase(unittest.TestCase):
    @pytest.fixture(autouse=True)
    def _mail(self, mail):
        self.mail = mail

    def test_own_failure_in_a_class(self):
        self.mail.check("it starts")
        self.mail.drained()
        self.fail("the total is wrong")


@pytest.mark.sentproof(settle="1h")
def test_skipped(mail):
    pytest.skip("not today")


@pytest.fixture
def broken(mail):
    raise RuntimeError("no database")


@pytest.mark.sentproof(settle="1h")
def test_never_runs(broken):
    pytest.fail("it ran")


@pytest.mark.sentproof(guarantee="at_most_once", **WITH_SHOP)
def test_excused(mail):
    mail.fault(at="body", do="crash")
    with contextlib.suppress(OSError):
        ask_for_code(f"http://127.0.0.1:{mail.value('port')}", mail.address("ana"))
    mail.await_fault()
    mail.expect(to=mail.address("ana"), within=500)
