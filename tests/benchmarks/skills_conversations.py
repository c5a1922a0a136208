"""Skill routing through `Client.prompt`: follow-ups, pasted logs, steps, Chinese and corrections.

python -m tests.benchmarks.skills_conversations --data DIR [--rows odd|even|all]
"""

import argparse
import asyncio
import csv
import json
import sys
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from uuid import uuid4

from tests.benchmarks.pasted_logs import beside, real_pastes
from tests.benchmarks.skills_quality import ROWS, SOURCES
from tests.support.redis_server import RedisServer
from tests.support.router import router
from turnstream import Client
from turnstream.skills.evaluate import Labelled, read_labelled
from turnstream.skills.prose import plain_name

CATALOGS = {name: SOURCES[name] for name in ("ace_zh", "azure", "bfcl_live", "nvidia", "toole")}
CATALOGS["corpus"] = ["corpus/wshobson__agents", "corpus/addyosmani__agent-skills"]
CHINESE = Path(__file__).parents[1] / "data" / "chinese_requests.tsv"
MOST_ROWS = 300


class Bench:
    def __init__(self, client, data, chosen):
        self.client, self.data, self.chosen, self.reached = client, data, ROWS[chosen], True

    def rows(self, catalog, file="queries"):
        path = self.data / "skills" / catalog / f"{file}.jsonl"
        return read_labelled(path)[self.chosen][:MOST_ROWS]

    async def ask(self, catalog, rows):
        """Each row in a session of its own, with the reply to its last message."""
        answered = []
        for row in rows:
            session = uuid4().hex
            for text in (*row.earlier, row.query):
                reply = await self.client.prompt(
                    session, text, catalog=catalog, score=False, timeout=60
                )
                assert "search" not in reply.missing
            answered.append((row, reply))
        return answered

    def report(self, measure, value, least=None, most=None):
        print(f"| {measure} | {value:.1f} |", flush=True)
        self.reached &= (least is None or value >= least) and (most is None or value <= most)


def among(names, matches):
    found = {plain_name(name) for match in matches for name in (match.name, match.key)}
    return [plain_name(name) in found for name in names]


def hit(answered, places=1):
    return 100 * fmean(any(among(row.names, reply.matches[:places])) for row, reply in answered)


async def conversations(bench):
    answered = await bench.ask("ace_zh", bench.rows("ace_zh", "follow_ups"))
    bench.report("ace_zh follow-ups, Hit@1", hit(answered), least=80)
    bench.report("ace_zh follow-ups, Hit@5", hit(answered, 5), least=90)
    right = [any(among(row.names, reply.suggestions)) for row, reply in answered]
    bench.report("ace_zh follow-ups, right item suggested", 100 * fmean(right))
    rows = bench.rows("ace_zh")
    others = rows[len(rows) // 2 :] + rows[: len(rows) // 2]
    switched = [
        Labelled(a.query, a.relevant, (b.query,)) for a, b in zip(rows, others, strict=True)
    ]
    lost = hit(await bench.ask("ace_zh", rows)) - hit(await bench.ask("ace_zh", switched))
    bench.report("ace_zh after an unrelated query, points of Hit@1 lost", lost, most=2)
    answered = await bench.ask("ace_zh", bench.rows("ace_zh", "several"))
    needed = [one for row, reply in answered for one in among(row.names, reply.suggestions)]
    bench.report("ace_zh several, needed tools suggested", 100 * fmean(needed), least=70)


def off_topic(data):
    """Requests to a voice assistant, less those about email, which azure has a tool for."""
    lines = (data / "intent/massive_zh/test.jsonl").read_bytes().splitlines()
    rows = [row for row in map(json.loads, lines) if not row["intent"].startswith("email")]
    return [Labelled(row["text"], None) for row in rows[:: len(rows) // MOST_ROWS][:MOST_ROWS]]


async def chinese(bench):
    table = list(csv.DictReader(CHINESE.read_text("utf-8").splitlines(), delimiter="\t"))
    suggested = []
    for catalog in ("corpus", "azure", "toole"):
        own = [row for row in table if row["catalog"] == catalog][bench.chosen]
        rows = [Labelled(row["query"], tuple(row["relevant"].split("|"))) for row in own]
        answered = await bench.ask(catalog, rows)
        right = [any(among(row.names, reply.suggestions)) for row, reply in answered]
        bench.report(f"{len(rows)} in Chinese to {catalog}, suggested", 100 * fmean(right))
        suggested += right
    bench.report("all in Chinese, right item suggested", 100 * fmean(suggested), least=60)
    # ToolE is left out, as it has tools for weather, music and news.
    for catalog in ("corpus", "azure", "nvidia"):
        answered = await bench.ask(catalog, off_topic(bench.data))
        share = 100 * fmean(bool(reply.suggestions) for _, reply in answered)
        bench.report(f"off-topic in Chinese to {catalog}, any suggestion", share, most=4)


async def logs_and_corrections(bench, catalog):
    rows = bench.rows(catalog)
    before = await bench.ask(catalog, rows)
    pastes = real_pastes(bench.data, ["dev", "test"] if bench.chosen.start else ["train"])
    pasted = [
        Labelled(beside(row.query, pastes[n % len(pastes)], n), row.relevant)
        for n, row in enumerate(rows)
    ]
    lost = hit(before) - hit(await bench.ask(catalog, pasted))
    bench.report(
        f"{catalog} beside one of {len(pastes)} real pastes, points of Hit@1 lost", lost, most=12
    )

    if catalog != "toole":
        return
    corrected = [row for row, reply in before if not hit([(row, reply)])][::2]
    for row in corrected:
        await bench.client.feedback(row.query, skill=row.names[0], catalog=catalog)
    after = await bench.ask(catalog, rows)
    for when, answered in ("before", before), (f"after {len(corrected)}", after):
        bench.report(f"{catalog} {when} corrections, Hit@1", hit(answered))
        others = [pair for pair in answered if pair[0] not in corrected]
        bench.report(f"{catalog} {when} corrections, Hit@1 of the other rows", hit(others))


async def measure(url, data, chosen):
    async with Client(url) as client, router(client.settings) as service:
        for catalog, sources in CATALOGS.items():
            paths = [data / "skills" / source for source in sources]
            await client.sync_catalog(paths, catalog=catalog)
        while len(service.health().versions) < len(CATALOGS):
            await asyncio.sleep(1)
        bench = Bench(client, data, chosen)
        print("| measure | percent |\n|---|---|")
        await conversations(bench)
        await chinese(bench)
        for catalog in sorted(CATALOGS.keys() & SOURCES.keys()):
            await logs_and_corrections(bench, catalog)
        return bench.reached


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", choices=ROWS, default="odd")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis:
        if not asyncio.run(measure(redis.url, arguments.data, arguments.rows)):
            sys.exit("a measure is past its limit")


if __name__ == "__main__":
    main()
