"""200 skills with descriptions of an ordinary length, and what a request spends on them."""

import json
from itertools import product

from tests.support.skill_files import write_skill
from turnstream.message.text import estimate_tokens

TASKS = (
    "audit migrate benchmark document monitor upgrade back-up harden provision debug "
    "price localize archive load-test diagram"
)
SUBJECTS = (
    "kafka terraform android spreadsheet graphql nginx elasticsearch kubernetes payroll "
    "firmware wordpress dns genomics"
)
TARGET = "sourdough-starter"
TARGET_PROMPT = "my sourdough starter will not rise, how should I feed it?"


def write_many_skills(root):
    for task, subject in product(TASKS.split(), SUBJECTS.split()):
        description = (
            f"Steps and checks to {task} a {subject} setup safely. Use when someone asks to "
            f"{task} {subject}, or reports a problem after an earlier attempt to do so."
        )
        write_skill(root, f"{task}-{subject}", description)
    for number in range(4):
        write_skill(
            root, f"report-{number}", f"按第{number}版模板整理报告。用户要求汇报进展时使用。"
        )
    description = "Feed and revive a sourdough starter that will not rise. Uses {{flour}} ratios."
    write_skill(root, TARGET, description, "# Feeding\n\nEqual weights of rye and water.")


def tokens(request):
    return estimate_tokens(json.dumps(request, ensure_ascii=False))
