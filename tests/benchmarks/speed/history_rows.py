"""Publishing real coding sessions, beside what the models alone need for their texts."""

import asyncio
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from time import perf_counter, process_time

from tests.benchmarks.speed.bench import CORES, Row, replica, resident_mb
from tests.support import transcripts as t
from tests.support.running import process
from turnstream.emotion.models.builtin import BUILTIN_PROFILE, builtin_folder
from turnstream.emotion.scoring.profiles import load_profile
from turnstream.emotion.scoring.scorer import Scorer
from turnstream.models.classifier import Classifier
from turnstream.models.encoder import load_encoder
from turnstream.settings import Settings

START = 1_790_000_000


def _write_transcripts(folder, conversations):
    for conversation in conversations:
        rows = []
        for turn in conversation["turns"]:
            rows.append(t.user(turn["user"] or "<task-notification></task-notification>"))
            for call in turn["calls"] or ():
                rows += t.call(
                    call["tool"], "x" * 1000, call["outcome"] != "ok", a=call["arguments"]
                )
            rows.append(t.assistant(turn["reply"] or ""))
        t.save(folder / f"{conversation['id']}.jsonl", rows, START)
    return folder


def _cpu_seconds(pids):
    ticks = (
        Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13] for pid in pids
    )
    return sum(int(user) + int(system) for user, system in ticks) / os.sysconf("SC_CLK_TCK")


async def _publish(client, folder, others):
    """The command's seconds from its start, the CPU of all processes, and its own peak memory."""
    began, before, peak = perf_counter(), _cpu_seconds(others), 0
    arguments = "publish", "--from", "claude-code", folder
    with process(client.settings, *arguments, output=subprocess.DEVNULL) as command:
        while not os.waitid(os.P_PID, command.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            with suppress(StopIteration):  # It has just ended.
                peak = resident_mb(command.pid, "VmHWM")
            await asyncio.sleep(0.1)
        seconds, cpu = perf_counter() - began, _cpu_seconds([*others, command.pid]) - before
        assert command.wait() == 0
    return seconds, cpu, peak


def _bare(turns):
    """Each text scored, and each request encoded, by one thread on each core."""
    model_dir = Settings().model_dir
    scorer = Scorer(Classifier(builtin_folder(model_dir)), load_profile(BUILTIN_PROFILE))
    encoder = load_encoder(model_dir)

    def read(turn):
        if turn["user"]:
            scorer.read(turn["user"], "user")
            encoder.encode_with_middle(turn["user"])
        scorer.read(turn["reply"] or "")

    began, cpu = perf_counter(), process_time()
    with ThreadPoolExecutor(len(CORES)) as pool:
        list(pool.map(read, turns))
    return perf_counter() - began, process_time() - cpu


async def history(bench):
    rows = bench.rows_of("sessions/coding/train.jsonl")
    rows = rows[: bench.scaled(len(rows))]
    tenth = [{**row, "id": f"first-{row['id']}"} for row in rows[::10]]
    async with bench.client() as client, AsyncExitStack() as stack:
        others = [bench.redis.process.pid]
        for service in ("emotion", "intent"):
            others.append((await stack.enter_async_context(replica(client, service))).pid)
        *_, small = await _publish(
            client, _write_transcripts(bench.folder / "tenth", tenth), others
        )
        seconds, cpu, large = await _publish(
            client, _write_transcripts(bench.folder / "all", rows), others
        )
        assert not await client.dead_letters()
    turns = [turn for row in rows for turn in row["turns"]]
    bare_seconds, bare_cpu = _bare(turns)
    what = f"publishing {len(turns):,} turns of coding sessions"
    yield Row(what, seconds, "s", "the models alone", bare_seconds, at_most=1.5)
    yield Row("its CPU, in all processes", cpu, "s", "the models alone", bare_cpu)
    yield Row("the command's memory", large, "MB", "with a tenth of them", small, at_most=1.2)
