"""A short conversation through all three services, and then a restart. `make demo` runs it."""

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
CONVERSATION = [
    ("My postgres query is slow, can you debug it?", "I ran EXPLAIN. The query scans every row."),
    ("Add an index, then.", "I'm so sorry, I dropped the wrong index. That was my mistake."),
    ("能恢复吗？", "我很担心，备份可能已经过期了。"),
    ("再试一次", "太好了，索引恢复了，查询快了四十倍！"),
    ("帮我写一份这周的周报", "周报写好了。很高兴能帮上忙，谢谢你的耐心！"),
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


async def converse(home: str) -> None:
    async with Client(home=home) as client:
        for prompt, reply in CONVERSATION:
            print(f"\nuser:       {prompt}")
            routed = await client.intent(prompt, session_id="demo")
            if routed.intent:
                print(f"  intent:   {routed.intent} ({routed.confidence:.2f}, by {routed.engine})")
            found = await client.search(prompt, session_id="demo")
            for match in [match for match in found.matches if match.fits][:1]:
                loaded = await client.load(match.name, session_id="demo")
                print(f"  skill:    {match.name} (loaded, {loaded.tokens} tokens)")
            scored = await client.score_turn("demo", reply)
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
            asyncio.run(converse(home))
            before = asyncio.run(show(home))
        print("\nEverything has stopped. Starting the workers again...", flush=True)
        with running(home):
            after = asyncio.run(show(home))
    if after != before:
        sys.exit("\nThe session differs after the restart.")
    print("\nThe same mood, rebuilt from the session's stream.")
    print("To keep it running: .venv/bin/turnstream up --skills examples/skills")


if __name__ == "__main__":
    main()
