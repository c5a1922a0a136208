"""Our rows in DSH's cordis.patch.yml. The file is only parsed, since its `!!js` tags are code."""

import yaml

_IDS = ("turnstream", "turnstream-widget")


def with_rows(text: str, rows: str) -> str:
    if rows in text and without_rows(text) == without_rows(text.replace(rows, "")):
        return text
    rest = without_rows(text)
    if (patch := _patch(rest)) and patch.flow_style:
        if patch.value:
            raise ValueError("its list is written in brackets; write one row to a line, with `- `")
        rest = rest[: patch.start_mark.index] + rest[patch.end_mark.index :].lstrip("\n")
    changed = f"{rest}\n{rows}" if rest and not rest.endswith("\n") else rest + rows
    _patch(changed)
    return changed


def without_rows(text: str) -> str:
    patch, lines = _patch(text), text.splitlines(keepends=True)
    ours: list[yaml.Node] = []
    for step in patch.value if patch else ():
        inserted = _field(step, "insert")
        rows = inserted.value if isinstance(inserted, yaml.SequenceNode) else []
        found = [row for row in rows if getattr(_field(row, "id"), "value", None) in _IDS]
        ours += [step] if found and found == rows else found
    for node in reversed(ours):
        if lines[node.start_mark.line][: node.start_mark.column].strip() != "-":
            raise ValueError("it has a turnstream row in brackets; remove that row by hand")
        del lines[node.start_mark.line : _last_line(node) + 1]
    return "".join(lines)


def _patch(text: str) -> yaml.SequenceNode | None:
    try:
        patch = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"it is not valid YAML at line {line}") from None
    except yaml.YAMLError:
        raise ValueError("it is not valid YAML") from None
    if not isinstance(patch, yaml.SequenceNode | None):
        raise ValueError("it is not a list of rows")
    return patch


def _field(node: yaml.Node, name: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return next((value for key, value in pairs if key.value == name), None)


def _last_line(node: yaml.Node) -> int:
    """A block's own end lies past the comments that follow it, which are not its."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.line) - (node.end_mark.column == 0)


def as_list(text: str) -> str:
    """DSH refuses a patch file that holds no list."""
    return text if _patch(text) else f"{text}[]\n"
