"""Searching large catalogues, and a first sync."""

import asyncio
import random
from statistics import median
from time import perf_counter

from tests.benchmarks.speed.bench import Row, interleaved, replica
from tests.support.running import eventually
from turnstream.contract.catalog import Push, PushedSkill
from turnstream.skills.catalog.sources import read_items

QUERIES = 500


def _distinct_skills(real, count):
    """Each has one real skill's body, and a description spliced from two others' halves."""
    choices, seen = random.Random(0), set()
    while len(seen) < count:
        own, first, second = choices.sample(real, 3)
        opening, ending = first.description.split(), second.description.split()
        description = " ".join(opening[: len(opening) // 2] + ending[len(ending) // 2 :])
        if description not in seen:
            seen.add(description)
            yield PushedSkill(f"{own.name}-{len(seen)}", description, body=own.body)


async def search(bench):
    rows = bench.rows_of("skills/toole/queries.jsonl")
    queries = list(dict.fromkeys(row["query"] for row in rows))[: bench.scaled(QUERIES)]
    real = await asyncio.to_thread(read_items, [bench.data / "skills" / "corpus"])
    skills = tuple(_distinct_skills(real, bench.scaled(20_000)))

    def searcher(client):
        async def ask(query):
            result = await client.search(query, session_id="s")
            assert not result.cached

        return ask

    async with bench.client() as small, bench.client() as large:
        for client, count in ((small, 2000), (large, 20_000)):
            await client.push_catalog(Push(source="bench", skills=skills[: bench.scaled(count)]))
        async with replica(small, "skills"), replica(large, "skills"):
            sides = [searcher(small), searcher(large)]
            at_2000, at_20000 = map(median, await interleaved(sides, queries))
    yield Row("a search at 20,000 skills, p50", at_20000, "ms", "at 2,000", at_2000, at_most=2)


async def first_sync(bench):
    async def found():
        await asyncio.sleep(0.1)
        return (await client.search("review a pull request", trial=True)).indexed == report.items

    async with bench.client() as client, replica(client, "skills"):
        began = perf_counter()
        report = await client.sync_catalog(bench.data / "skills" / "corpus")
        await eventually(found)
        seconds = perf_counter() - began
    yield Row(
        f"a first sync of {report.items:,} skills, until searchable", seconds, "s", at_most=10
    )
