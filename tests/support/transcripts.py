"""Transcripts in the forms that Claude Code 2.1 and Codex 0.177 write."""

import json
from datetime import UTC, datetime
from uuid import uuid4

from tests.support.skill_files import write


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def save(path, rows, start, **shared):
    """Rows are a second apart, unless they have their own time."""
    lines = ({"timestamp": stamp(start + n), **row, **shared} for n, row in enumerate(rows))
    return write(path, "".join(json.dumps(line) + "\n" for line in lines))


def user(content, **more):
    message = {"role": "user", "content": content}
    return {"type": "user", "uuid": uuid4().hex, "message": message, **more}


def assistant(*blocks, message_id=None, **more):
    content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    message = {"id": message_id or uuid4().hex, "role": "assistant", "content": content}
    return {"type": "assistant", "uuid": uuid4().hex, "message": message, **more}


def skill_call(name, failed=False):
    call = {"type": "tool_use", "id": uuid4().hex, "name": "Skill", "input": {"skill": name}}
    result = {"type": "tool_result", "tool_use_id": call["id"], "is_error": failed}
    return [assistant("Let me look.", call), user([result]), user("Base directory", isMeta=True)]


def command(name, arguments=""):
    return user(f"<command-name>/{name}</command-name>\n<command-args>{arguments}</command-args>")


def codex_meta(session_id, **more):
    return {"type": "session_meta", "payload": {"id": session_id, "source": "cli", **more}}


def codex_item(**payload):
    return {"type": "response_item", "payload": payload}


def codex_sent(role, text):
    return codex_item(type="message", role=role, content=[{"type": "input_text", "text": text}])


def codex_turn(turn, prompt, reply, *between, form="items"):
    def shown(old, new, text):
        item = {"type": new, "content": [{"type": "Text", "text": text}]}
        payloads = {
            "items": {"type": "item_completed", "item": item},
            "events": {"type": old, "message": text},
        }
        return {"type": "event_msg", "payload": payloads.get(form, {"type": "token_count"})}

    return [
        {"type": "event_msg", "payload": {"type": "task_started", "turn_id": turn}},
        codex_sent("developer", "Follow the rules."),
        codex_sent("user", "<environment_context>\n<cwd>/work</cwd>\n</environment_context>"),
        {"type": "turn_context", "payload": {"turn_id": turn}},
        codex_sent("user", prompt),
        shown("user_message", "UserMessage", prompt),
        *between,
        shown("agent_message", "AgentMessage", reply),
        codex_sent("assistant", reply),
    ]


REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def tool_use(tool, **arguments):
    return {"type": "tool_use", "id": uuid4().hex, "name": tool, "input": arguments}


def result_of(use, content="fine", **more):
    return {"type": "tool_result", "tool_use_id": use["id"], "content": content, **more}


def call(tool, content="fine", failed=False, **arguments):
    use = tool_use(tool, **arguments)
    return [assistant(use), user([result_of(use, content, is_error=failed)])]


def refused(tool, words=None):
    said = f" To tell you how to proceed, the user said:\n{words}" if words else ""
    return call(tool, REFUSAL + said, failed=True)


def interruption():
    return user([{"type": "text", "text": "[Request interrupted by user]"}])


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content}


def codex_event(**payload):
    return {"type": "event_msg", "payload": payload}


def codex_call(call_id, output, tool="exec_command", **arguments):
    given = json.dumps(arguments)
    return [
        codex_item(type="function_call", call_id=call_id, name=tool, arguments=given),
        codex_item(type="function_call_output", call_id=call_id, output=output),
    ]


def chat(*texts):
    """A list of messages in which the user and the assistant take turns."""
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def chat_call(call_id, tool, output, arguments="{}"):
    calls = [
        {"id": call_id, "type": "function", "function": {"name": tool, "arguments": arguments}}
    ]
    return [
        {"role": "assistant", "content": None, "tool_calls": calls},
        {"role": "tool", "tool_call_id": call_id, "content": output},
    ]


def gist(turns):
    """Each turn as its words, its calls, `!` if it was interrupted, and its reply."""
    return [
        (
            turn.user,
            *(f"{call.tool}:{call.outcome}" for call in turn.calls),
            *"!"[: turn.interrupted],
            turn.reply,
        )
        for turn in turns
    ]
