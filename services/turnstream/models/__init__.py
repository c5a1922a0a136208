"""Downloading, building and running the ONNX models that the services share."""

import os

# Left alone, ONNX Runtime reports its use to Microsoft, and keeps an id of the machine on disk.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
