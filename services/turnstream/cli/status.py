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
    console.print("ready" if now.ready else "not ready", style="green" if now.ready else "yellow")
    for reason in now.waiting_for:
        console.print(f"  {plain(reason)}")
    console.print()
    print_table(
        ("inbox", "waiting", "oldest", "dead letters"),
        (
            (inbox, count, f"{now.oldest_seconds[inbox]:.1f} s" if count else "", dead)
            for (inbox, count), dead in zip(
                now.backlog.items(), now.dead_letters.values(), strict=True
            )
        ),
    )
    if now.replicas:
        console.print()
        print_table(
            ("service", "replica", "partitions", "probes", "note"),
            (
                (r.service, r.id, f"{len(r.partitions)}/{now.partitions}", r.address, r.health.note)
                for r in now.replicas
            ),
        )
