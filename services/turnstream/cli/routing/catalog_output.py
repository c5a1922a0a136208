"""What the catalogue commands show."""

from collections.abc import Sequence
from typing import Self

from msgspec import structs

from turnstream.cli.common import console, counted, errors, plain, print_table
from turnstream.contract.catalog import CatalogCheck, CatalogPage, ItemDetail, SyncReport

_PROBLEMS_SHOWN = 10


class Progress:
    """A running count on a terminal, and an occasional line in a log."""

    def __init__(self) -> None:
        self._items = 0
        self._running = True
        self._status = errors.status("reading")

    def __enter__(self) -> Self:
        if errors.is_terminal:
            self._status.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._running = False
        self._status.stop()

    def count(self) -> None:
        self._items += 1
        if self._running and self._items % (25 if errors.is_terminal else 500) == 0:
            show = self._status.update if errors.is_terminal else errors.print
            show(f"read {self._items:,} items")


def print_report(report: SyncReport) -> None:
    changes = f"{report.added:,} added, {report.changed:,} changed, {report.removed:,} removed"
    _say(f"{report.catalog}: {counted(report.items, 'item')} ({changes})")
    unreadable = [each for each in report.skipped if each.kind == "unreadable"]
    for each in unreadable[:_PROBLEMS_SHOWN]:
        named = each.reason if each.origin in each.reason else f"{each.origin}: {each.reason}"
        errors.print(plain(f"warning: {named}"))
    for notice in report.warnings[:_PROBLEMS_SHOWN]:
        errors.print(plain(f"warning: {notice.origin}: {notice.reason}"))
    if more := len(report.warnings[_PROBLEMS_SHOWN:]):
        errors.print(f"{counted(more, 'more warning')}; `turnstream catalog check` lists them")
    if others := len(report.skipped) - len(unreadable[:_PROBLEMS_SHOWN]):
        _say(f"{others:,} skipped or shadowed; `turnstream catalog check` says why")


def print_page(page: CatalogPage, filtered: bool, catalogs: Sequence[str]) -> None:
    if page.items:
        print_table(
            ("name", "kind", "matched", "loaded", "used", "failed", "summary"),
            (
                (item.name, item.server or item.kind, *structs.astuple(item.funnel), item.summary)
                for item in page.items
            ),
        )
        shown = f"; --limit shows more than {len(page.items):,}" * (page.total > len(page.items))
        _say(f"{page.catalog}: {counted(page.total, 'item')}{shown}")
    elif filtered:
        _say(f"no item of {page.catalog} passes that filter")
    else:
        _say(f"{page.catalog} is empty; fill it with `turnstream catalog sync PATH`")
    if others := [name for name in catalogs if name != page.catalog]:
        _say(f"other catalogues, for --catalog: {', '.join(others)}")


def print_item(item: ItemDetail) -> None:
    _say(f"{item.key}, from {item.origin}")
    _say("matched {:,}, loaded {:,}, used {:,}, failed {:,}".format(*structs.astuple(item.funnel)))
    if item.warning:
        _say(f"warning: {item.warning}")
    if item.broken:
        _say(f"warning: its source can no longer be read: {item.broken}")
    for pair in item.confusions:
        if pair.loaded_instead:
            times = counted(pair.loaded_instead, "time")
            _say(f"{pair.other} was loaded {times} when {pair.key} came first")
        if pair.corrected:
            _say(f"{pair.key} was corrected to {pair.other} {counted(pair.corrected, 'time')}")
        if pair.likeness:
            other = pair.key if pair.other == item.key else pair.other
            _say(f"{pair.likeness:.0%} like {other}")
    for line in ("", *item.brief.expandtabs().splitlines()):
        _say(line)


def print_check(check: CatalogCheck) -> None:
    _say(f"{check.catalog}: {counted(check.skills, 'skill')}, {counted(check.tools, 'MCP tool')}")
    for source, items in check.sources.items():
        _say(f"  {source}: {counted(items, 'item')}")
    for each in check.skipped:
        _say(f"{each.kind}: {each.origin}: {each.reason}")
    for notice in check.warnings:
        _say(f"warning: {notice.origin}: {notice.reason}")
    if not check.skipped:
        _say("nothing was skipped or shadowed")
    tokens = check.prompt_tokens
    _say(
        f"prompt tokens saved: about {tokens.saved:,} "
        f"({tokens.native:,} with everything listed, {tokens.routed:,} routed)"
    )
    if tokens.saved and not check.for_host:
        _say("that is an upper bound: Claude Code and Codex shorten a long list, and save less")
    if check.routed_prompts:
        prompts = counted(check.routed_prompts, "prompt")
        _say(f"saved so far: about {check.tokens_saved:,} tokens in {prompts}")


def _say(line: str) -> None:
    console.print(plain(line), soft_wrap=True)
