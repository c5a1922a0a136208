"""Real conversations through a default `up`: signals, suggestions, intents and trouble.

python -m tests.benchmarks.real_sessions --data DIR [--split dev]
"""

import argparse
import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.running import up
from turnstream.contract.emotion import BAD_SIGNALS
from turnstream.contract.trouble import TROUBLED
from turnstream.message.text import HAN
from turnstream.settings import Settings

PUSHBACK = ("complaint", "correction")
FITTING_INTENTS = ("coding", "small_talk", None)
_HAN = re.compile(f"[{HAN}]")


def post(http, path, **body):
    return http.post(path, json=body).raise_for_status().json()


def play(http, session):
    """Adds to the session and its turns what the workers made of them."""
    for number, turn in enumerate(session["turns"]):
        named = {"session_id": session["id"], "turn": number}
        if turn.get("user"):
            # Time enough that no answer is a cheaper one.
            turn["answer"] = post(http, "/v1/prompt", **named, text=turn["user"], timeout_ms=60_000)
            assert not turn["answer"]["degraded"]
        calls = [
            {"tool": call["tool"], "outcome": call["outcome"], "digest": call["arguments"]}
            for call in turn.get("calls") or ()
        ]
        conduct = {"calls": calls, "interrupted": bool(turn.get("interrupted"))}
        post(http, "/v1/turns?wait=true", **named, **conduct, text=turn.get("reply") or "")

    path = f"/v1/sessions/{session['id']}"
    page = http.get(f"{path}/records", params={"limit": 1000}).raise_for_status().json()
    for record in page["records"]:
        if record["type"] == "turn_scored":
            session["turns"][record["turn"]][f"{record['role']}_record"] = record
    session["trouble"] = http.get(path).raise_for_status().json()["trouble"]["score"]


def measures(sessions):
    """Each as (name, target, [(is Chinese, is counted)])."""

    def chinese(turn, part="user"):
        return bool(_HAN.search(turn.get(part) or ""))

    def signal(turn):
        return turn["user_record"]["signal"]

    def clear(turns):
        return [turn for turn in turns if turn.get("user") and turn["signal"] != "unclear"]

    every = [turn for session in sessions for turn in session["turns"]]
    typed = clear(every)
    later = clear(turn for session in sessions for turn in session["turns"][1:])
    heard = [(t["signal"] in PUSHBACK, (chinese(t), signal(t) in BAD_SIGNALS)) for t in later]
    yield (
        "complaints and corrections that get a bad signal",
        "at least 60%",
        [row for pushback, row in heard if pushback],
    )
    yield "other turns that get one", "at most 5%", [row for pushback, row in heard if not pushback]
    yield (
        "`giving_up` or `wants_human`, of which there is no true case",
        "at most 1",
        [(chinese(t), signal(t) in ("giving_up", "wants_human")) for t in typed],
    )
    yield (
        "replies whose dominant feeling is `angry`",
        "at most 1%",
        [
            (chinese(t, "reply"), t["assistant_record"]["dominant"] == "angry")
            for t in every
            if t.get("reply")
        ],
    )
    yield (
        "turns that get a suggestion from the `nvidia` catalogue",
        "at most 5%",
        [(chinese(t), bool(t["answer"]["suggestions"])) for t in typed],
    )
    yield (
        "turns given a default intent other than `coding`, `small_talk` or none",
        "at most 10%",
        [(chinese(t), t["answer"]["intent"]["intent"] not in FITTING_INTENTS) for t in typed],
    )
    judged = [
        (
            sum(turn.get("signal") in PUSHBACK for turn in session["turns"]),
            (
                any(map(chinese, session["turns"])),
                session["trouble"] >= TROUBLED,
            ),
        )
        for session in sessions
    ]
    yield (
        "sessions with three or more push-backs that are troubled",
        "at least 70%",
        [row for pushbacks, row in judged if pushbacks >= 3],
    )
    yield (
        "sessions with none that are troubled",
        "at most 5%",
        [row for pushbacks, row in judged if not pushbacks],
    )


def counted(outcomes):
    hits, count = sum(outcomes), len(outcomes)
    return f"{hits / count:.1%} ({hits} of {count})" if count else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=("train", "dev", "test"), default="test")
    parser.add_argument("--sessions", type=int, help="only the first so many")
    arguments = parser.parse_args()
    lines = (arguments.data / f"sessions/coding/{arguments.split}.jsonl").read_bytes().splitlines()
    sessions = list(map(json.loads, lines[: arguments.sessions]))
    catalog = arguments.data.resolve() / "skills/nvidia/catalog"
    with TemporaryDirectory() as home, up(Settings(home=Path(home)), "--skills", catalog) as stack:
        for session in sessions:
            play(stack.http, session)

    print("| measure | target | all | English | Chinese |\n|---|---|---|---|---|")
    for name, target, rows in measures(sessions):
        sides = [(False, True), (False,), (True,)]
        cells = [counted([hit for chinese, hit in rows if chinese in side]) for side in sides]
        print(f"| {' | '.join([name, target, *cells])} |")


if __name__ == "__main__":
    main()
