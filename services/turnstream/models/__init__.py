"""Downloading, building and running the ONNX models that the services share."""
