import sys

from tests.chaos.driver import NOTES, PRODUCT, Chaos


async def test_three_replicas_under_repeated_faults_lose_repeat_and_reorder_nothing(tmp_path):
    chaos = Chaos(tmp_path, NOTES, seed=1, replicas=3)
    assert await chaos.run(events=6000, rounds=4) == []
    assert chaos.sent == 6000


async def test_the_services_retention_and_the_relay_come_through_every_fault(tmp_path):
    chaos = Chaos(tmp_path, PRODUCT, seed=2, replicas=2)
    assert await chaos.run(events=1200, rounds=1) == []
    assert {service for _, service in chaos.accepted} == {"emotion", "skills", "intent"}
    assert chaos.history.to_deliver and chaos.history.troubles.total()


async def test_the_checker_fails_when_the_commit_has_lost_its_checks(tmp_path):
    unchecked = NOTES._replace(commands={"notes": [sys.executable, "-m", "tests.chaos.unchecked"]})
    problems = await Chaos(tmp_path, unchecked, seed=1, replicas=2).run(events=1200, rounds=1)
    assert any("repeated" in problem for problem in problems)
