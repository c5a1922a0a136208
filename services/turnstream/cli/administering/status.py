"""The state of the pipeline."""

from turnstream.cli.common import Json, console, plain, print_json, print_table
from turnstream.client import Client


async def status(*, json: Json = False) -> None:
    """Show the backlog, the workers, and what readiness is waiting for."""
    async with Client() as client:
        now = await client.status()
    if json:
        print_json(now)
        return
    state = "ready" if now.ready else "starting" if now.starting else "not ready"
    console.print(state, style="green" if now.ready else "yellow")
    for reason in now.waiting_for + now.warnings:
        console.print(f"  {plain(reason)}")
    console.print()
    inboxes = (
        (name, count, f"{now.oldest_seconds[name]:.1f} s" if count else "", now.dead_letters[name])
        for name, count in now.backlog.items()
    )
    print_table(("inbox", "waiting", "oldest", "dead letters"), inboxes)
    if now.replicas:
        console.print()
        print_table(
            ("service", "replica", "partitions", "probes", "note"),
            (
                (r.service, r.id, f"{len(r.partitions)}/{now.partitions}", r.address, r.health.note)
                for r in now.replicas
            ),
        )
    if now.receivers:
        console.print()
        print_table(
            ("receiver", "behind", "problem"),
            ((r.name, f"{r.behind_seconds:.0f} s", r.problem) for r in now.receivers),
        )
