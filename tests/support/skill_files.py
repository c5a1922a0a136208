"""Skill folders for tests."""

from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples" / "skills"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_skill(root, name, description="Does a thing.", body="# Steps\n\nDo it."):
    text = f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"
    return write(root / name / "SKILL.md", text)
