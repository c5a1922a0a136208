"""The real DeepSeek Harness, in a home of its own, talking only to a scripted model."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.streaming_model import StreamingModel

_OFFLINE = "".join(
    f"- {{id: {row}, disabled: true}}\n"
    for row in ("web-search-deepseek", "tool-web", "session-title-llm")
)


@dataclass
class Dsh:
    home: Path
    model: StreamingModel
    variables: dict

    @property
    def skills(self):
        return self.home / ".dsh" / "skills"

    def start(self, patch, *arguments, profile="headless"):
        (self.home / "work").mkdir(exist_ok=True)
        (self.home / ".dsh").mkdir(exist_ok=True)
        (self.home / ".dsh" / "cordis.patch.yml").write_text(_OFFLINE + patch)
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "DSH_HOME": str(self.home / ".dsh"),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_API_KEY": "scripted",
            "DEEPSEEK_BASE_URL": self.model.url,
            "DEEPSEEK_SEARCH_BASE_URL": self.model.url,
            "DSH_TELEMETRY_OTLP_URL": self.model.url,
        }
        return subprocess.Popen(
            ["dsh", "--profile", profile, *arguments],
            cwd=self.home / "work",
            env=environment | self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, patch, prompt, *steps):
        """One session of one turn. Returns the requests that the model received."""
        self.model.script(*steps)
        with self.start(patch, prompt) as process:
            try:
                out, errors = process.communicate(timeout=300)
            finally:
                process.kill()
        assert (process.returncode, errors) == (0, "")
        assert out.strip() == (steps[-1] if steps else "Done.")
        return self.model.requests
