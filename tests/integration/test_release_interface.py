"""Nothing that release 923c72a offered is gone. Its list in tests/data is never rewritten."""

import re
from pathlib import Path

import pytest

from tests.support.surface import PACKAGE, surface

RELEASED = Path(__file__).parents[1] / "data" / "release-923c72a" / "interface.txt"


def needs(lines):
    found = (re.fullmatch(r"(\S+) needs \((.*)\)", line) for line in lines)
    return {match[1]: set(match[2].split(", ")) - {""} for match in found if match}


async def test_every_route_field_method_type_command_setting_and_metric_is_still_there(settings):
    released, now = set(RELEASED.read_text("utf-8").splitlines()), await surface(settings)
    assert sorted(line for line in released - now if " needs (" not in line) == []
    needed_then, needed_now = needs(released), needs(now)
    assert [name for name, then in needed_then.items() if name not in needed_now] == []
    assert [name for name, then in needed_then.items() if needed_now[name] - then] == []


@pytest.mark.parametrize("name", ["dsh-plugin.mjs", "dsh-widget.mjs"])
def test_the_paths_that_connect_dsh_printed_still_lead_to_the_plugins(name):
    printed = PACKAGE / "gateway" / "hosts" / name
    (target,) = re.findall(r'export \* from "(.+)"', printed.read_text())
    plugin = (printed.parent / target).read_text()
    assert "export function apply" in plugin
    assert "export default" not in plugin, "`export *` does not pass a default export on"
