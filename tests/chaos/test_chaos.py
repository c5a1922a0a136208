import socket
import sys
from urllib.parse import urlsplit

import pytest

from tests.chaos.driver import NOTES, PRODUCT, Chaos
from tests.chaos.traffic import CHATS
from tests.support.receiver import Receiver


async def test_three_replicas_under_repeated_faults_lose_repeat_and_reorder_nothing(tmp_path):
    chaos = Chaos(tmp_path, NOTES, seed=1, replicas=3)
    assert await chaos.run(events=6000, rounds=4) == []
    assert chaos.sent == 6000


async def test_the_services_retention_and_the_relay_come_through_every_fault(tmp_path):
    chaos = Chaos(tmp_path, PRODUCT, seed=2, replicas=2)
    assert "\n".join(await chaos.run(events=1200, rounds=1)) == ""
    assert {service for _, service in chaos.accepted} == {"emotion", "skills", "intent"}
    assert chaos.history.to_deliver and chaos.history.troubled
    assert any(session_id.startswith(CHATS) for session_id in chaos.history.records)


async def test_the_checker_fails_when_the_commit_has_lost_its_checks(tmp_path):
    unchecked = NOTES._replace(commands={"notes": [sys.executable, "-m", "tests.chaos.unchecked"]})
    problems = await Chaos(tmp_path, unchecked, seed=1, replicas=2).run(events=1200, rounds=1)
    assert any("repeated" in problem for problem in problems)


@pytest.mark.parametrize(("sent", "taken"), [(b"", []), (b'{"da', []), (b'{"data":1}', [1])])
def test_a_request_that_a_killed_relay_left_unfinished_is_not_a_delivery(sent, taken):
    with Receiver() as receiver:
        address = urlsplit(receiver.url)
        with socket.create_connection((address.hostname, address.port)) as relay:
            relay.sendall(b"POST / HTTP/1.1\r\nContent-Length: 10\r\n\r\n" + sent)
            relay.shutdown(socket.SHUT_WR)
            relay.makefile("rb").read()
        assert [request.data for request in receiver.taken] == taken
