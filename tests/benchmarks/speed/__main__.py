import argparse
import sys
import tempfile
from pathlib import Path

import uvloop

from tests.benchmarks.speed import (
    data_rows,
    emotion_rows,
    history_rows,
    intent_rows,
    load_rows,
    log_rows,
    prompt_rows,
    report,
    skills_rows,
    tier_rows,
)
from tests.benchmarks.speed.bench import Bench
from tests.support.redis_server import RedisServer

MEASURES = {
    measure.__name__: measure
    for measure in (
        prompt_rows.prompt,
        history_rows.history,
        log_rows.throughput,
        emotion_rows.replies,
        emotion_rows.two_replicas,
        skills_rows.search,
        tier_rows.rule_engine,
        tier_rows.from_examples,
        intent_rows.hanging_llm,
        load_rows.overload,
        load_rows.finding,
        log_rows.first_read,
        emotion_rows.size,
        emotion_rows.idle_memory,
        data_rows.exchange,
        data_rows.ninety_days,
        data_rows.rebuild_beside_traffic,
        log_rows.many_sessions,
        log_rows.handover,
        skills_rows.first_sync,
        log_rows.help_time,
    )
}


async def measure_all(names, data, scale):
    rows = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder, RedisServer(folder) as redis:
            async for row in MEASURES[name](Bench(data, Path(folder), redis, scale)):
                print(report.line(row), flush=True)
                rows.append(row)
    return rows


parser = argparse.ArgumentParser(prog="make bench")
parser.add_argument("--data", type=Path, required=True)
parser.add_argument("--scale", type=float, default=1.0, help="a share of the full size")
parser.add_argument("rows", nargs="*", help=f"by default all: {' '.join(MEASURES)}")
arguments = parser.parse_args()
if unknown := set(arguments.rows) - set(MEASURES):
    parser.error(f"no such row: {', '.join(unknown)}")
if not (arguments.data / "emotion").is_dir():
    parser.error(f"{arguments.data} lacks the data sets; docs/benchmarks.md gives the layout")

print(report.HEADER)
rows = uvloop.run(measure_all(arguments.rows or MEASURES, arguments.data, arguments.scale))
if past := [row.what for row in rows if not row.met]:
    sys.exit(f"past its limit: {'; '.join(past)}")
