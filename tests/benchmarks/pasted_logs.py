"""What people really pasted into coding conversations, to put beside a request."""

import json
import random
import re

FENCED = re.compile(r"^```[^\n`]*\n(.+?)\n```", re.MULTILINE | re.DOTALL)
# Model-labelled: the pastes that had no fence, as (conversation, turn): first line, last line.
UNFENCED = {
    ("08125a5c", 0): (2, 46),
    ("15c91721", 5): (1, 12),
    ("15d88a2a", 23): (1, 3),
    ("15d88a2a", 107): (1, 4),
    ("15d88a2a", 124): (1, 20),
    ("2e000509", 11): (0, 50),
    ("35dc37ed", 0): (3, 17),
    ("35dc37ed", 1): (2, 44),
    ("3a9bca24", 0): (1, 6),
    ("770cbf65", 0): (0, 13),
    ("770cbf65", 1): (0, 27),
    ("8c1726c9", 3): (0, 20),
    ("993b1342", 0): (1, 30),
    ("b906031d", 0): (1, 9),
    ("d194b840", 12): (2, 18),
    ("eb8e8026", 18): (1, 9),
    ("eb8e8026", 25): (1, 3),
}


def real_pastes(data, splits):
    """Logs, traces, terminal output and code, each without its fence."""
    pastes = []
    for split in splits:
        for line in (data / f"sessions/coding/{split}.jsonl").read_bytes().splitlines():
            conversation = json.loads(line)
            for number, turn in enumerate(conversation["turns"]):
                text = turn["user"] or ""
                pastes += FENCED.findall(text)
                if lines := UNFENCED.get((conversation["id"], number)):
                    pastes.append("\n".join(text.split("\n")[lines[0] : lines[1] + 1]))
    return list(dict.fromkeys(pastes))


def beside(request, paste, seed):
    """Before or after the request, and one time in five in a fence."""
    chance = random.Random(seed)
    parts = [f"```\n{paste}\n```" if chance.random() < 0.2 else paste, request]
    return chance.choice(["\n", "\n\n"]).join(chance.sample(parts, 2))
