"""Sharing a limited resource between clients."""

from collections import Counter
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import ServiceError
from app.fair_limiter import FairLimiter


class Claim:
    def __init__(self, limiter, client, amount=1):
        self.client, self.amount, self.stack = client, amount, ExitStack()
        self.turn = self.stack.enter_context(limiter.wait_in_line(client, amount))


def test_a_backlog_delays_another_client_by_the_work_under_way_alone():
    limiter, order = FairLimiter(1), []
    claims = [Claim(limiter, who) for who in ["hog"] * 100 + ["door", "door", "lobby"]]
    while claims:
        [running] = [claim for claim in claims if claim.turn.done()]
        order.append(running.client)
        claims.remove(running)
        running.stack.close()
    assert order == ["hog", "door", "lobby", "hog", "door"] + ["hog"] * 98


def test_a_full_limiter_refuses_only_those_who_have_their_share():
    limiter = FairLimiter(4)
    with ExitStack() as held:
        for client in ["hog"] * 4 + ["door"] * 2:
            held.enter_context(limiter.take_or_refuse(client, "full"))
        for client in ("hog", "door"):
            with pytest.raises(ServiceError, match="full"):
                held.enter_context(limiter.take_or_refuse(client, "full"))
    with limiter.take_or_refuse("hog", "full"):
        assert Claim(limiter, "door", 3).turn.done()


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 12)) | st.integers(0), max_size=60)
)
def test_the_total_holds_and_every_claim_is_granted_in_the_end(steps):
    """A pair joins the line, and a number makes a claim leave, whether it was granted or not."""
    limiter, claims = FairLimiter(10), []
    for step in steps:
        if isinstance(step, tuple):
            claims.append(Claim(limiter, *step))
        elif claims:
            claims.pop(step % len(claims)).stack.close()
        held = [claim.amount for claim in claims if claim.turn.done()]
        assert sum(held) <= 10 or len(held) == 1
    while claims:
        claims.remove(granted := next(claim for claim in claims if claim.turn.done()))
        granted.stack.close()


def test_one_client_holds_no_more_than_its_own_limit():
    limiter = FairLimiter(per_client=2)
    claims = [Claim(limiter, who) for who in "aaaaabbb"]
    assert Counter(claim.client for claim in claims if claim.turn.done()) == {"a": 2, "b": 2}
