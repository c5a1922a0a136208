"""A real Prometheus with the shipped configuration, pointed at processes on loopback."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import yaml

from tests.support.redis_server import free_port

DEPLOY = Path(__file__).parents[2] / "deploy"


@contextmanager
def prometheus(folder, addresses):
    """Yields an HTTP client. `addresses` stands in for DNS: each service's name to host:port."""
    config = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "2s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    (job,) = config["scrape_configs"]
    (discovery,) = job.pop("dns_sd_configs")
    job["static_configs"] = [
        {"targets": [addresses[name]], "labels": {"__meta_dns_name": name}}
        for name in discovery["names"]
    ]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    server = subprocess.Popen(["prometheus", *flags, f"--web.listen-address={address}"], cwd=folder)
    try:
        with httpx.Client(base_url=f"http://{address}/api/v1", trust_env=False, timeout=60) as http:
            yield http
    finally:
        server.kill()
        server.wait()
