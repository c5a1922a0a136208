"""A replica whose commit script has lost its checks, to show that the checker can fail."""

import runpy

from turnstream.log import commit

source = commit._commit.source
for check in (
    "if not still_waits(event) then return 'gone' end",
    "if step.events[2] and any_repeated(step) then return 'split' end",
    "if (head or '') ~= step.head then return 'refused' end",
    "if first then return 'repeated' end",
):
    assert check in source
    source = source.replace(check, "")
commit._commit.source = source

runpy.run_module("tests.support.notes", run_name="__main__")
