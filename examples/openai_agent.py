"""One whole turn of an openai-agents agent: the message is routed, and then all of it is sent.

With `turnstream up --skills examples/skills` running, and OPENAI_API_KEY set:

    pip install openai-agents
    python examples/openai_agent.py "my postgres query is slow"

GATEWAY_URL names another gateway, and TURNSTREAM_TOKEN is its token.
"""

import asyncio
import os
import sys
from contextlib import suppress
from uuid import uuid4

from agents import Agent, Runner, function_tool

from turnstream import Client, TurnstreamError


async def run_turn(client: Client, session_id: str, message: str) -> str:
    # This answers even when the gateway is down, though then with no suggestions.
    prompt = await client.prompt(session_id, message)

    @function_tool
    async def capability_load(name: str) -> str:
        """Read the instructions of a suggested skill."""
        return (await client.load(name, session_id=session_id, turn=prompt.turn)).text

    instructions = f"Help the user.\n\n{prompt.context}"
    agent = Agent(name="assistant", instructions=instructions, tools=[capability_load])
    result = await Runner.run(agent, message)
    with suppress(TurnstreamError):  # An outage should not cost the user this reply.
        await client.publish_conversation(session_id, result.to_input_list())
    return result.final_output


async def main(message: str) -> None:
    session_id = f"agent-{uuid4().hex[:8]}"
    async with Client(os.environ.get("GATEWAY_URL", "http://127.0.0.1:8400")) as client:
        print(await run_turn(client, session_id, message))
    print(f"See it with: turnstream session show {session_id}")


if __name__ == "__main__":
    asyncio.run(main(" ".join(sys.argv[1:]) or "my postgres query is slow"))
