from collections import Counter
from functools import reduce

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict, replace

from turnstream.contract.agents import Acknowledge
from turnstream.contract.errors import Conflict, InvalidInput
from turnstream.contract.skills import Load, Loaded, Ranked, Search, Searched, Used, search_id_of
from turnstream.skills.state import agent as agents
from turnstream.skills.state.agent import BAR_MS, Agent
from turnstream.skills.state.counters import counts, funnel_table, totals_table
from turnstream.skills.state.session import PAIRING_MS, Session, fold

seeded = settings(max_examples=100, derandomize=True, deadline=None)
keys = st.sampled_from("abc")


def searched(search_id, found):
    matches = tuple(Ranked(key, 0.5, True, {}) for key in found)
    same = {"catalog": "c", "signature": "", "cached": False, "tokens": 1, "vector": b"\xff\0"}
    return Searched(search_id=search_id, query_hash=search_id, matches=matches, matched=1, **same)


def loaded(key, search_id=None):
    return Loaded(key=key, catalog="c", part="brief", tokens=1, search_id=search_id)


def behind(records, key, *, now=0, opening=True, catalog="c"):
    search = reduce(fold, records, Session()).search_behind(catalog, key, now, opening=opening)
    return search and search.search_id


def test_a_load_is_paired_with_the_search_that_showed_it():
    assert behind([searched("1", "a"), searched("2", "b")], "a") == "1"


def test_the_last_search_is_paired_even_if_it_missed():
    assert behind([searched("1", "a"), loaded("a", "1"), searched("2", "b")], "a") == "2"


def test_an_unrelated_load_is_paired_with_nothing():
    assert behind([searched("1", "a"), loaded("a", "1")], "b") is None
    assert behind([searched("1", "a")], "b", opening=False) is None
    assert behind([searched("1", "a")], "a", now=PAIRING_MS + 1) is None
    assert behind([searched("1", "a")], "a", catalog="other") is None


@seeded
@given(st.text(min_size=1, max_size=256), st.none() | st.text(min_size=1, max_size=256))
def test_a_search_id_leads_a_load_to_the_stream_of_its_search(event_id, session_id):
    search = Search(query="q", event_id=event_id, session_id=session_id)
    assert Load(name="a", search_id=search_id_of(search)).stream == search.stream


@seeded
@given(
    st.lists(
        st.builds(searched, keys, st.sets(keys))
        | st.builds(loaded, keys, st.none() | keys)
        | st.builds(Used, key=keys, catalog=st.just("c"), ok=st.booleans())
    )
)
def test_a_session_agrees_with_the_counters_and_survives_a_snapshot(records):
    session = reduce(fold, records, Session())
    moved = Counter((count.table, count.field) for record in records for count in counts(record))
    shown = {(totals_table("c"), name): n for name, n in asdict(session.totals).items()}
    for key, funnel in session.items.items():
        shown |= {(funnel_table("c", stage), key): n for stage, n in asdict(funnel).items()}
    assert +Counter(shown) == moved
    assert msgspec.json.decode(msgspec.json.encode(session), type=Session) == session


def planned(agent, wanted, plan_id="p", reported=None):
    plan = replace(agents.plan(agent, "routed", wanted, reported), event_id=plan_id)
    return agents.fold(agent, plan), plan


def acknowledged(agent, plan_id="p", failed=()):
    record = agents.acknowledge(agent, Acknowledge(agent_id="x", plan_id=plan_id, failed=failed))
    return agents.fold(agent, record)


@seeded
@given(st.lists(st.tuples(st.lists(keys, unique=True), st.integers(0, 8), st.sets(keys))))
def test_nothing_is_mounted_twice_wherever_the_host_stops(rounds):
    agent, host = Agent(), set()
    for number, (wanted, steps_taken, broken) in enumerate(rounds):
        agent, plan = planned(agent, wanted, str(number))
        steps = [(False, key) for key in plan.unmount] + [(True, key) for key in plan.mount]
        for mounting, key in steps[:steps_taken]:
            if not mounting:
                host.discard(key)
            elif key not in broken:
                assert key not in host
                host.add(key)
        if steps_taken > len(steps):
            agent = acknowledged(agent, str(number), tuple(broken & set(plan.mount)))
            assert set(agent.mounted) == host == set(wanted) - (broken & set(plan.mount))


def test_a_host_that_lost_its_mounts_says_so_and_gets_them_again():
    agent = acknowledged(planned(Agent(), ["a"])[0])
    assert planned(agent, ["a"])[1].mount == ()
    assert planned(agent, ["a"], reported=[])[1].mount == ("a",)


def test_only_three_failed_mounts_in_a_row_bar_an_item_and_only_for_a_while():
    agent = Agent()
    for fails in (True, True, False, True, True, True):
        assert not agent.barred(0)
        agent = acknowledged(planned(agent, ["a"], reported=[])[0], failed=("a",) * fails)
    assert agent.barred(BAR_MS - 1) == {"a"}
    assert not agent.barred(BAR_MS)


def test_an_acknowledgement_must_fit_the_latest_plan():
    agent, _ = planned(planned(Agent(), ["a"], "old")[0], ["a"])
    with pytest.raises(Conflict):
        acknowledged(agent, "old")
    with pytest.raises(InvalidInput):
        acknowledged(agent, failed=("b",))
