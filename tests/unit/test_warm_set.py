from turnstream.contract.agents import Standing
from turnstream.skills.state.warm import DAY_MS, Evidence, evaluate

TODAY = 20_000
OFFERED = set("abcdefgh")


def after(rounds, uses=None, *, start=None, day=TODAY, used_on=TODAY, profile=None, barred=()):
    by_day = {key: {used_on: count} for key, count in (uses or {}).items()}
    standing = start or Standing()
    for _ in range(rounds):
        standing = evaluate(
            standing, Evidence(by_day, profile or {}, OFFERED, barred), day * DAY_MS
        )
    return standing


def test_a_seat_takes_two_wins():
    assert list(after(1, {"a": 3}).seats) == []
    assert list(after(2, {"a": 3}).seats) == ["a"]


def test_at_most_five_sit_and_the_most_used_come_first():
    uses = {key: count for count, key in enumerate("abcdefg", 1)}
    assert list(after(2, uses).seats) == list("gfedc")


def test_the_wins_must_come_in_a_row():
    held = dict.fromkeys("abcde", 5)
    standing = after(2, held)
    for challenger in (9, 1, 9):
        standing = after(1, {**held, "f": challenger}, start=standing)
        assert "f" not in standing.seats
    standing = after(1, {**held, "c": 4, "f": 9}, start=standing)
    assert sorted(standing.seats) == list("abdef")


def test_a_tie_leaves_the_seat_with_its_holder():
    standing = after(2, dict.fromkeys("bcdef", 5))
    assert "a" not in after(3, dict.fromkeys("abcdef", 5), start=standing).seats


def test_use_older_than_a_week_wins_no_seat():
    assert not after(2, {"a": 50}, day=TODAY + 8).seats


def test_fourteen_idle_days_lose_a_seat():
    standing = after(2, {"a": 3})
    assert "a" in after(1, {"a": 3}, start=standing, day=TODAY + 13).seats
    assert "a" not in after(1, {"a": 3}, start=standing, day=TODAY + 15).seats


def test_a_profile_seats_an_item_once_and_only_use_brings_it_back():
    profile = {"a": 0.9}
    standing = after(2, profile=profile)
    assert "a" in standing.seats
    standing = after(4, profile=profile, start=standing, day=TODAY + 14)
    assert not standing.seats
    later = TODAY + 15
    assert (
        "a" in after(2, {"a": 1}, profile=profile, start=standing, day=later, used_on=later).seats
    )


def test_what_is_barred_or_gone_loses_its_seat_at_once():
    standing = Standing(seats=dict.fromkeys(["a", "b", "deleted"], TODAY * DAY_MS))
    assert list(after(1, {"a": 9, "deleted": 9}, start=standing, barred={"a"}).seats) == ["b"]
