"""A replica whose commit script has lost its checks, to show that the checker can fail."""

import runpy

from turnstream.log import commit
from turnstream.log.script import Script

source = commit.COMMIT.source
for check in (
    "if not entry then return 'gone' end",
    "step.data = data_of(entry)",
    "if redis.sha1hex(step.data) ~= step.sha then return 'gone' end",
    "if (head or '') ~= step.head then return 'refused' end",
    "if first then return 'repeated' end",
):
    assert check in source
    source = source.replace(check, "")
commit.COMMIT = Script(source)

runpy.run_module("tests.support.notes", run_name="__main__")
