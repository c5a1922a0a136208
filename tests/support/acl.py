"""The ACL rule of the manual, so that what is tested is what operators paste."""

import re
import shlex
from pathlib import Path

_MANUAL = Path(__file__).parents[2] / "docs" / "deployment.md"


def documented_rule(password):
    """The arguments of `ACL SETUSER`, starting with the user's name."""
    (command,) = re.findall(r"redis-cli ACL SETUSER (.*?)```", _MANUAL.read_text(), re.DOTALL)
    return shlex.split(command.replace("\\\n", " ").replace("PASSWORD", password))
