"""One turn of an agent host, in Python. With `turnstream up --skills examples/skills` running:

python deploy/hosts/python_host.py "my postgres query is slow"
"""

import asyncio
import sys
from uuid import uuid4

from turnstream import Client


async def ask_your_model(prompt: str, instructions: str) -> str:
    """Put your own model here."""
    return "Great news, I am so happy: it works now!"


async def main(prompt: str) -> None:
    session_id = f"python-host-{uuid4().hex[:8]}"
    async with Client() as client:
        routed, found = await asyncio.gather(
            client.intent(prompt, session_id=session_id),
            client.search(prompt, session_id=session_id, agent_id="python-host"),
        )
        print("intent:", routed.intent)

        instructions = ""
        if found.matches:
            loaded = await client.load(
                found.matches[0].key, session_id=session_id, agent_id="python-host"
            )
            instructions = loaded.text
            print("skill:", loaded.key)

        reply = await ask_your_model(prompt, instructions)
        # `publish_turn` does the same without waiting for the score.
        scored = await client.score_turn(session_id, reply, turn=1)
        print("mood:", scored.dominant)


if __name__ == "__main__":
    asyncio.run(main(" ".join(sys.argv[1:]) or "my postgres query is slow"))
