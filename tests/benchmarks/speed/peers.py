"""The baselines that run as processes. Like our workers, they run on uvloop with hiredis."""

import asyncio
import json
import sys
from pathlib import Path

import uvloop
from redis.asyncio import Redis


async def stock_worker(url):
    """A consumer group in batches, with one pipeline for each. It acknowledges by itself."""
    from faststream.redis import RedisBroker, StreamSub

    broker, redis = RedisBroker(url, logger=None), Redis.from_url(url)
    stream = StreamSub("stock:in", group="g", consumer="c", batch=True, max_records=100)

    async def decode(message):
        return [json.loads(fields[b"data"]) for fields in message.raw_message["data"]]

    @broker.subscriber(stream=stream, decoder=decode)
    async def handle(events: list[dict]):
        async with redis.pipeline(transaction=False) as pipeline:
            for event in events:
                pipeline.xadd(f"stock:session:{event['session_id']}", {"data": json.dumps(event)})
            await pipeline.execute()

    await broker.start()
    print("ready", flush=True)
    await asyncio.Event().wait()


async def bare_model(how, texts_file):
    """Scores a file of texts on each line of input, and prints when it has."""
    from turnstream.emotion.models.builtin import BUILTIN_PROFILE, builtin_folder
    from turnstream.emotion.scoring.profiles import load_profile
    from turnstream.emotion.scoring.scorer import Scorer
    from turnstream.models.classifier import Classifier
    from turnstream.settings import Settings

    classifier = Classifier(builtin_folder(Settings().model_dir))
    score = {
        "first-512": lambda text: classifier.logits(classifier.tokenize(text, 510)),
        "scorer": Scorer(classifier, load_profile(BUILTIN_PROFILE)).score,
    }[how]
    texts = json.loads(Path(texts_file).read_text())
    print("ready", flush=True)
    for _ in sys.stdin:
        for text in texts:
            score(text)
        print("done", flush=True)


if __name__ == "__main__":
    uvloop.run(globals()[sys.argv[1]](*sys.argv[2:]))
