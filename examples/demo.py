"""Two live conversations, a restart, and a review of a longer history. `make demo` runs it."""

import asyncio
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from turnstream import Client

TURNSTREAM = [sys.executable, "-m", "turnstream"]
SKILLS = Path(__file__).with_name("skills")
HISTORY = Path(__file__).with_name("conversations.jsonl")
GOOD = [
    ("My postgres query is slow, can you debug it?", "I ran EXPLAIN. The query scans every row."),
    ("Add an index, then.", "I'm so sorry, I dropped the wrong index. That was my mistake."),
    ("能恢复吗？", "我很担心，备份可能已经过期了。"),
    ("再试一次", "太好了，索引恢复了，查询快了四十倍！"),
    ("帮我写一份这周的周报", "周报写好了。很高兴能帮上忙，谢谢你的耐心！"),
]
BAD = [
    ("Write the release notes for 2.0", "Here are the release notes."),
    ("Half of the changes are still missing.", "Sorry, my mistake. I have added them."),
    ("还是不对，都第三次了", "抱歉，我又弄错了。"),
    ("Never mind, I'll write them myself.", "Understood."),
]


@contextmanager
def running(home: str) -> Iterator[None]:
    flags = ["--home", home, "--port", "0", "--skills", str(SKILLS), "--log-level", "warning"]
    with subprocess.Popen([*TURNSTREAM, "up", *flags], stdout=subprocess.PIPE, text=True) as up:
        try:
            if not any(line.startswith("ready") for line in up.stdout):
                sys.exit(1)
            yield
        finally:
            up.terminate()


async def converse(home: str, session_id: str, turns: list[tuple[str, str]]) -> None:
    print(f"\n--- session {session_id} ---")
    async with Client(home=home) as client:
        for turn, (prompt, reply) in enumerate(turns, 1):
            print(f"\nuser:       {prompt}")
            routed = await client.prompt(session_id, prompt, turn=turn, timeout=30)
            if (found := routed.intent).intent:
                how = "as a follow-up" if found.follow_up else f"by {found.engine}"
                print(f"  intent:   {found.intent} ({found.confidence:.2f}, {how})")
            for match in routed.suggestions[:1]:
                loaded = await client.load(match.name, session_id=session_id, turn=turn)
                print(f"  skill:    {match.name} (loaded, {loaded.tokens} tokens)")
            scored = await client.score_turn(session_id, reply, turn=turn)
            for record in (await client.records(session_id)).records:
                if record["turn"] == turn and record.get("signal"):
                    print(f"  signal:   {record['signal']}")
            print(f"assistant:  {reply}")
            print(f"  emotion:  {scored.dominant} ({scored.scores[scored.dominant]:.2f})")


async def show(home: str) -> object:
    print(flush=True)
    subprocess.run([*TURNSTREAM, "session", "show", "demo", "--home", home], check=True)
    async with Client(home=home) as client:
        return await client.session("demo")


def main() -> None:
    # Here rather than in the workers, so that a first download shows its progress bar.
    if subprocess.run([*TURNSTREAM, "model", "prepare"]).returncode:
        sys.exit(1)
    with tempfile.TemporaryDirectory() as home:
        print("Starting Redis, the gateway and three workers...", flush=True)
        with running(home):
            asyncio.run(converse(home, "demo", GOOD))
            before = asyncio.run(show(home))
            asyncio.run(converse(home, "notes", BAD))
        print("\nEverything has stopped. Starting the workers again...", flush=True)
        with running(home):
            after = asyncio.run(show(home))
            if after != before:
                sys.exit("\nThe session differs after the restart.")
            print("\nThe same mood, rebuilt from the session's stream.")
            print(
                "\nWhich conversations went badly? turnstream session list --troubled\n", flush=True
            )
            subprocess.run(
                [*TURNSTREAM, "session", "list", "--troubled", "--home", home], check=True
            )
    print("\nTo keep it running: .venv/bin/turnstream up --skills examples/skills")
    print("\nAnd two weeks of a shop's assistant: turnstream review\n", flush=True)
    intents = HISTORY.with_suffix(".intents.toml")
    subprocess.run([*TURNSTREAM, "review", HISTORY, "--intents", intents], check=True)


if __name__ == "__main__":
    main()
