"""schemathesis against the OpenAPI file."""

import subprocess
import sys
from pathlib import Path

from tests.support.redis_server import free_port
from tests.support.running import up

ROOT = Path(__file__).parents[2]


def test_no_generated_request_gets_a_500_or_a_reply_outside_the_schema(
    settings, tmp_path, monkeypatch
):
    # It will ask for models by made-up names, so the hub is a loopback port with nothing on it.
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    with up(settings, "--skills", ROOT / "examples/skills") as stack:
        run = [Path(sys.executable).with_name("schemathesis"), "run", ROOT / "schemas/openapi.json"]
        run += ["--url", stack.url, "--checks", "not_a_server_error,response_schema_conformance"]
        run += ["--phases", "coverage,fuzzing", "--max-examples", "20", "--seed", "1"]
        run += ["--generation-database", "none", "--suppress-health-check", "all"]
        ran = subprocess.run(run, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout[-6000:]
    assert '"level": "error"' not in stack.log_file.read_text()
