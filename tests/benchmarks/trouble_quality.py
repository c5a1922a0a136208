"""How well trouble finds bad conversations, as the tables in docs/trouble.md.

python -m tests.benchmarks.trouble_quality --data DIR [--split dev] [--only coding]
"""

import argparse
import asyncio
from pathlib import Path

import msgspec

from turnstream.cli.evaluating.trouble import judge, print_evaluation
from turnstream.cli.running.scratch import scratch_pipeline
from turnstream.contract.calls import Call
from turnstream.contract.conversations import Messages
from turnstream.contract.trouble import TROUBLED
from turnstream.history import messages
from turnstream.history.conversation import Conversation, Turn
from turnstream.insight.evaluation import evaluation_of
from turnstream.settings import load_settings


def rows_of(path):
    return msgspec.json.Decoder().decode_lines(path.read_bytes())


def turn_of(number, turn):
    calls = [Call(call["tool"], call["outcome"], call["arguments"]) for call in turn["calls"] or ()]
    said = {"user": turn["user"] or "", "reply": turn["reply"] or ""}
    return Turn(number, calls=calls, interrupted=bool(turn["interrupted"]), **said)


async def coding(client, arguments):
    """A session with three push-backs or more is bad."""
    rows = rows_of(arguments.data / f"sessions/coding/{arguments.split}.jsonl")
    pushbacks = {
        row["id"]: sum(turn.get("signal") in ("complaint", "correction") for turn in row["turns"])
        for row in rows
    }
    rated = [
        Conversation(
            row["id"],
            [turn_of(*numbered) for numbered in enumerate(row["turns"], 1)],
            rating="bad" if pushbacks[row["id"]] >= 3 else "good",
        )
        for row in rows
    ]
    judged = await judge(client, rated, print)
    for name, counts in {
        "three or more": range(3, 10**6),
        "one or two": (1, 2),
        "no": (0,),
    }.items():
        own = [each.score >= TROUBLED for id_, each in judged.items() if pushbacks[id_] in counts]
        print(f"troubled, with {name} push-backs: {sum(own)} of {len(own)}")
    return judged


async def airline(client, arguments):
    rated = [
        Conversation(
            row["id"],
            messages.read(msgspec.convert(row["messages"], Messages), None),
            rating="good" if row["reward"] else "bad",
        )
        for row in rows_of(arguments.data / "sessions/airline/conversations.jsonl")
    ]
    return await judge(client, rated, print)


async def main(arguments):
    async with scratch_pipeline(load_settings()) as client:
        for part in (coding, airline):
            if arguments.only in (None, part.__name__):
                print(f"\nsessions/{part.__name__}")
                print_evaluation(evaluation_of(list((await part(client, arguments)).values())))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", default="test")
    parser.add_argument("--only", choices=["coding", "airline"])
    asyncio.run(main(parser.parse_args()))
