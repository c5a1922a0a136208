"""A real Redis on loopback, owned by a test."""

import socket
import subprocess
import time

import redis

from turnstream.cli.running.private_redis import find_server


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class RedisServer:
    def __init__(self, folder, *options, durable=False):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        persistence = ["--appendonly", "yes", "--appendfsync", "always"] if durable else []
        self.command = [find_server(), "--bind", "127.0.0.1", "--port", str(self.port)]
        self.command += ["--dir", str(folder), "--save", "", *persistence, *options]
        self.redis = redis.Redis.from_url(self.url, protocol=2)
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL)
        while self.process.poll() is None:
            try:
                return self.redis.ping()
            except redis.AuthenticationError:
                return None
            except redis.ConnectionError:
                time.sleep(0.02)
        raise RuntimeError("Redis did not start")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.redis.close()
        self.kill()
