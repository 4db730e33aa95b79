import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from support import URL, WITH_SHOP

import sentproof


def test_steps_act_on_the_mail_and_page_that_they_are_called_on():
    with sentproof.start(**WITH_SHOP) as mail:
        ana, bob = mail.address("ana"), mail.address("bob")
        for email in ana, bob:
            mail.http(url=f"{URL}/forgot", form={"email": email})
        first = mail.expect(to=ana, from_="shop@example.test", matches=re.compile("CHOOSE a new", re.IGNORECASE))
        second = mail.step(name="Bob gets one too", mail={"to": bob})
        assert mail.messages == [first, second]
        assert b"Subject: Password reset\r\n" in first.raw()
        assert (first.links[0].url, first.unsubscribe_url) == (first.cta, None)
        assert "shop@example.test" in first.from_

        form = first.click(sees="New password")
        second.click()
        assert form.submit(fields={"password": "x"}, sees="changed").url == first.cta
        mail.no_mail(for_=timedelta(milliseconds=10))
    assert "Bob gets one too" in [check.name for check in mail.close().checks]


def test_the_users_own_keys_stay():
    body = {"from_": 1, "within": 5, "nothing": None}
    with sentproof.start(app=WITH_SHOP["app"], vars={"shop_": 7}) as mail:
        mail.set_idle(http=f"{URL}/queue", path="pending")
        echo = json.loads(mail.http(url=f"{URL}/echo", json=body, headers={"X-Shop_Id": "${shop_}"}).body)
        assert (json.loads(echo["body"]), echo["header"]) == (body, "7")

        mail.evidence({"evidence": "decision", "trace_id": mail.trace_id, "action": "none", "input": body})
        assert mail.decision(input={"from_": 1}).input == body
        assert mail.effect(run=["echo", "[1]"], want=[1]) == [1]
        assert mail.run(["echo", "hello"]) == "hello\n"


def test_none_is_null_where_json_is_wanted():
    mail = sentproof.start(within=200, settle="50ms")
    with pytest.raises(sentproof.Failure, match=r"wanted .*null"):
        mail.effect(run=["echo", "1"], want=None, within="2s")
    with pytest.raises(sentproof.Failure):
        mail.close()


@pytest.mark.parametrize("seconds", [0.5, 5, 15])
def test_a_number_that_looks_like_seconds_needs_a_unit(seconds):
    with pytest.raises(ValueError, match=f'write "{seconds}s" or "{seconds}ms"'):
        sentproof.start(settle=seconds)


@pytest.mark.parametrize("by", ["90.5s", 90_500, timedelta(seconds=90.5)])
def test_durations(by):
    with sentproof.start(clock={"run": ["true"]}) as mail:
        mail.drained()
        mail.advance(by)
        assert mail.value("clock.offset") == "90.5"
        mail.check("the clock has moved")
        mail.drained()


def test_a_mistake_is_refused_and_does_not_spoil_the_run():
    with pytest.raises(sentproof.SentproofError, match=r"strcit.*strict"):
        sentproof.start(strcit=True)  # type: ignore[call-arg]
    with sentproof.start() as mail:
        with pytest.raises(sentproof.SentproofError, match="subjekt"):
            mail.expect(subjekt="x")  # type: ignore[call-arg]
        with pytest.raises(TypeError, match="not both"):
            mail.http("http://127.0.0.1/", status=200)  # type: ignore[call-overload]
        with pytest.raises(TypeError, match="JSON cannot hold"):
            mail.effect(name="paid", want={1, 2})
        mail.check("the total is right")
        mail.drained()
    with pytest.raises(sentproof.SentproofError, match="the run is closed"):
        mail.address("ana")


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (lambda mail, page: mail.no_mail(too="ana"), "no_mail was not done.*too"),
        (lambda mail, page: mail.expect("ana"), "expect was not done.*TypeError"),
        (lambda mail, page: mail.expect(within=5), "needs a unit"),
        (lambda mail, page: page.submit(feilds={}), "submit was not done.*feilds"),
    ],
)
def test_a_mistake_in_another_thread_fails_the_run(mistake, said):
    mail = sentproof.start(**WITH_SHOP)
    page = mail.http(f"{URL}/queue")
    mail.check("it starts")
    with ThreadPoolExecutor() as pool:
        pool.submit(mistake, mail, page)
    with pytest.raises(sentproof.Failure, match=f"(?s){said}"):
        mail.close()


def test_a_block_that_raises_keeps_its_error_and_gains_the_verdict():
    with pytest.raises(KeyError) as raised, sentproof.start(settle="10ms"):
        raise KeyError("order")
    assert "KeyError: 'order'" in raised.value.__notes__[0]


def test_a_waiting_step_does_not_hold_up_another_thread():
    with sentproof.start(**WITH_SHOP) as mail, ThreadPoolExecutor() as pool:
        waiting = pool.submit(mail.expect, to=mail.address("ana"))
        mail.http(url=f"{URL}/code", form={"email": mail.address("ana")})
        assert waiting.result().subject == "Your code"
