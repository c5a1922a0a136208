from collections import Counter
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import to_builtins

from turnstream.contract.errors import InvalidInput
from turnstream.contract.intent import IntentRouted, SessionIntents
from turnstream.contract.log import Health, Replica
from turnstream.intent.asking.gates import gates_of
from turnstream.intent.fold import RECENT, fold
from turnstream.intent.policy import Report, policy_of
from turnstream.settings import Settings

ON = {"intent_mode": "llm", "llm_base_url": "http://127.0.0.1/v1", "llm_model": "small"}


def policy(**settings):
    return policy_of(Settings(**settings))


def gates(*workers, own=None, traffic=()):
    replicas = [
        Replica(f"w{n}", "intent", Health(details=to_builtins(Report(policy(**settings)))))
        for n, settings in enumerate(workers)
    ]
    return gates_of(replicas, policy(**own or {}), "closed", Counter(traffic), Counter())


@pytest.mark.parametrize(
    ("settings", "open_paths"),
    [
        ({}, []),
        ({**ON, "intent_mode": "rules", "intent_llm_in_stream": True}, []),
        (ON, ["chat"]),
        ({**ON, "intent_llm_in_stream": True}, ["chat", "stream"]),
        ({**ON, "intent_llm_paths": {"voice": True, "ivr": False}}, ["chat", "voice"]),
    ],
)
def test_the_llm_runs_only_where_the_mode_and_the_path_allow(settings, open_paths):
    paths = ("chat", "stream", "deferred", "voice", "ivr", "unknown")
    assert [path for path in paths if not policy(**settings).ruling(path).skipped] == open_paths


def test_no_setting_opens_deferred():
    with pytest.raises(InvalidInput, match="deferred"):
        policy(intent_llm_paths={"deferred": True})


@pytest.mark.parametrize(
    ("found", "warning"),
    [
        (gates(), "no intent worker"),
        (gates({"intent_llm_in_stream": True}), 'until intent_mode = "llm"'),
        (gates({"intent_mode": "llm"}), "until llm_base_url is set"),
        (gates({}, own=ON), "restart them"),
        (gates(ON, {}), "settings differ"),
        (gates(ON, traffic={b"stream rules path_closed": 9}), "intent_llm_in_stream = false"),
    ],
)
def test_gates_says_why_turning_the_llm_on_did_nothing(found, warning):
    (only,) = found.warnings
    assert warning in only


def test_gates_warns_of_nothing_when_all_is_as_asked():
    assert gates({}).warnings == gates(ON, traffic={b"chat llm none": 1}).warnings == []


def test_a_worker_that_is_still_starting_serves_nothing():
    starting = Replica("w", "intent", Health(ready=False, note="starting"))
    assert gates_of([starting], policy(), "closed", Counter(), Counter()).workers == 0


@given(st.lists(st.sampled_from(["a", "b", None]), max_size=3 * RECENT))
def test_a_session_keeps_its_latest_intents_and_counts_them_all(intents):
    rest = {"confidence": 1, "engine": "rules", "llm_skipped": None, "path": "chat"}
    rest |= {"runners_up": (), "rules": (), "capabilities": (), "latency_ms": 0}
    records = [IntentRouted(intent=each, intents_version="", **rest) for each in intents]
    initial = SessionIntents()
    state = reduce(fold, records, initial)
    assert [each.intent for each in state.recent] == intents[-RECENT:]
    assert (state.requests, state.counts) == (len(intents), Counter(filter(None, intents)))
    assert initial == SessionIntents()
