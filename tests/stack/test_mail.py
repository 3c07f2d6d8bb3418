"""Mail through a real SMTP server, which treats each recipient as its name says."""

import asyncio
from collections import defaultdict
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from harness.factories import labels
from harness.processes import free_port, wait_for
from harness.sites import Embedded
from heldout_scoring.writing import write_table
from tests.stack.stream import INSIDE, Stream

pytestmark = pytest.mark.stack

ADDRESSES = ACCEPTING, SLOW, BUSY, REFUSING = [
    f"{name}@example.org" for name in ("accepting", "slow", "busy", "refusing")
]
SLOW_SECONDS = 12


class MailServer:
    def __init__(self):
        self.offered, self.delivered = defaultdict(list), defaultdict(list)

    async def handle_DATA(self, server, session, envelope):
        [recipient], mail = envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)
        self.offered[recipient].append(mail)
        first = len(self.offered[recipient]) == 1
        if recipient == REFUSING or (recipient == BUSY and first):
            return "550 No such mailbox" if recipient == REFUSING else "451 Try again later"
        self.delivered[recipient].append(mail)
        await asyncio.sleep(SLOW_SECONDS if recipient == SLOW and first else 0)
        return "250 OK"


@pytest.fixture
def server():
    controller = Controller(MailServer(), hostname="127.0.0.1", port=free_port(), ready_timeout=60)
    controller.start()
    yield controller
    controller.stop()


def test_each_team_hears_once_of_the_results_and_once_of_their_correction(server):
    with Embedded(EMAIL_URL=f"smtp://127.0.0.1:{server.port}") as site:
        stream = Stream(site, "blind")
        site.call(f"{INSIDE}:addresses_set", stream.challenge["task"], ADDRESSES)
        for team in range(len(ADDRESSES)):
            assert stream.send(team, f"{team}.tsv", labels(team)).accepted
        assert stream.api("POST", "phases/main/close/").ok
        wait_for(lambda: stream.api("POST", "editions/", json={}).ok, "the results to be published")
        gold = {"gold": ("gold.tsv", write_table(labels(seed=1)))}
        version = stream.api("POST", "versions/", files=gold, data={"reason": "Two samples were swapped."})
        wait_for(
            lambda: stream.api("POST", f"versions/{version.json()['number']}/apply/").ok, "the correction"
        )

        def settled():
            mails = site.call(f"{INSIDE}:mails")
            return (
                all(status == "done" or (to == REFUSING and tries > 1) for to, status, tries in mails)
                and mails
            )

        outbox = wait_for(settled, "the mail")

    mail = server.handler
    for address in (ACCEPTING, SLOW, BUSY):
        texts = [message.get_content() for message in mail.delivered[address]]
        assert sorted("Two samples were swapped." in text for text in texts) == [False, True]
        assert all(site.url in text for text in texts)
    for address in ADDRESSES:
        assert len({message["Message-ID"] for message in mail.offered[address]}) == 2
    assert [len(mail.offered[address]) for address in (ACCEPTING, SLOW, BUSY)] == [2, 2, 3]
    assert "done" not in [status for to, status, _ in outbox if to == REFUSING]
