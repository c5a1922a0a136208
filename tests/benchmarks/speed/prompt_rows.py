"""What a prompt costs a default `up`, beside the last release and beside the bare models."""

import asyncio
import os
import re
import subprocess
import tarfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from time import perf_counter, process_time

from tests.benchmarks.speed.bench import Row, family
from tests.benchmarks.speed.load_rows import TOKEN, Http
from tests.support.running import COMMAND, eventually, process
from turnstream.emotion.models.builtin import builtin_folder
from turnstream.models.classifier import Classifier
from turnstream.models.encoder import load_encoder
from turnstream.settings import Settings

RELEASE = "6b29e71"
CALLERS, ROUNDS = 6, 4


class _Up:
    """One `up` with ToolE's tools, and what was measured of it."""

    def __init__(self, stack, bench, name, sources):
        self.http, self.lone, self.seconds, self.cpu = None, [], 0.0, Counter()
        self.log = bench.folder / f"{name}.log"
        tools = bench.data / "skills/toole/tools.json"
        # The tests' switch for running with no token is no setting of the release.
        program = ["env", "-u", "TURNSTREAM_REQUIRE_TOKEN", f"PYTHONPATH={sources}", *COMMAND]
        self.process = stack.enter_context(
            process(
                Settings(home=bench.folder / name),
                *("up", "--port", 0, "--skills", tools),
                output=stack.enter_context(self.log.open("w")),
                program=program,
                token=TOKEN,
            )
        )

    def listening(self):
        assert self.process.poll() is None, self.log.read_text()
        if address := re.search(r"is at http://\S+:(\d+)", self.log.read_text()):
            self.http = Http(int(address[1]))
        return self.http

    async def idle(self):
        _, status = await self.http.call("/v1/status")
        return status["ready"] and not any(status["backlog"].values())

    async def ask(self, session_id, text):
        # Time enough that no answer is a cheaper one.
        body = {"session_id": session_id, "text": text, "timeout_ms": 30_000}
        status, reply = await self.http.call("/v1/prompt", body)
        assert status == 200 and not reply["degraded"], reply

    async def crowd(self, turns):
        """Timed until the last turn has been scored, which no reply waits for."""

        async def caller(share):
            for turn in share:
                await self.ask(*turn)

        size = -(-len(turns) // CALLERS)
        before, began = self.cpu_seconds(), perf_counter()
        await asyncio.gather(*(caller(turns[at : at + size]) for at in range(0, len(turns), size)))
        await eventually(self.idle, pause=0.05)
        self.seconds += perf_counter() - began
        self.cpu += self.cpu_seconds() - before

    async def one_at_a_time(self, turns):
        for session_id, text in turns:
            began = perf_counter()
            await self.ask(f"lone-{session_id}", text)
            self.lone.append((perf_counter() - began) * 1000)
            await asyncio.sleep(0.05)  # for its turn to be scored

    def cpu_seconds(self):
        seconds = Counter()
        for pid in family(self.process.pid):
            user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
            seconds[pid] = (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
        return seconds


def _released_sources(folder):
    archive = folder / "release.tar"
    subprocess.run(["git", "archive", "-o", archive, RELEASE, "services"], check=True)
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return folder / "services"


def _bare_ms(texts):
    """Each model once over each text's first 64 tokens, on one thread."""
    model_dir = Settings().model_dir
    encoder, classifier = load_encoder(model_dir), Classifier(builtin_folder(model_dir))
    began = process_time()
    encoder.encode(texts, 64)
    for text in texts:
        classifier.logits(classifier.tokenize(text, 62))
    return (process_time() - began) * 1000 / len(texts)


async def prompt(bench):
    turns = [
        (conversation["id"], turn["user"])
        for conversation in bench.rows_of("sessions/coding/test.jsonl")
        for turn in conversation["turns"]
        if (turn["user"] or "").strip()
    ]
    turns = turns[: bench.scaled(len(turns))]
    with ExitStack() as stack:
        now = _Up(stack, bench, "now", Path("services").resolve())
        then = _Up(stack, bench, "then", _released_sources(bench.folder))
        for up in now, then:
            await eventually(up.listening, pause=0.5)
            await eventually(up.idle, 600, pause=0.5)
            await up.ask("first", "Warm up, please.")
        size = -(-len(turns) // ROUNDS)
        for start in range(0, len(turns), size):  # By turns, so that drift favours neither.
            for up in now, then:
                await up.crowd(turns[start : start + size])
            for up in now, then:
                await up.one_at_a_time(turns[start : start + size : 3])
    rates = [len(turns) / up.seconds for up in (now, then)]
    ours, theirs = (up.cpu.total() * 1000 / len(turns) for up in (now, then))
    bare = _bare_ms([text for _, text in turns])
    yield Row("real prompts from six callers", rates[0], "/s", RELEASE, rates[1], at_least=1.3)
    yield Row("CPU for each, in all processes", ours, "ms", RELEASE, theirs, at_most=1)
    yield Row("CPU for each", ours, "ms", "the two bare models on the same texts", bare)
    yield Row("a lone prompt, p50", median(now.lone), "ms", RELEASE, median(then.lone), at_most=1)
