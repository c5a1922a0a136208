FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY services services
# For Parquet files, add `parquet` beside `otel`.
RUN python -m venv /opt/turnstream \
    && /opt/turnstream/bin/pip install --no-cache-dir --constraint constraints.txt '.[otel]'
# A mirror of the model hub, for a network that cannot reach it. An empty one means none.
ARG HF_ENDPOINT
# To build another emotion model in, add its name to `model prepare`.
RUN if [ -z "$HF_ENDPOINT" ]; then unset HF_ENDPOINT; fi \
    && /opt/turnstream/bin/turnstream model prepare --slim --model-dir /var/lib/turnstream/models

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/turnstream turnstream \
    && chmod 755 /var/lib/turnstream
COPY --from=build /opt/turnstream /opt/turnstream
COPY --from=build --chown=10001:10001 /var/lib/turnstream/models /var/lib/turnstream/models
# OpenBLAS would start a thread for each core of the host, whatever the container is given.
ENV PATH=/opt/turnstream/bin:$PATH \
    OPENBLAS_NUM_THREADS=1 \
    HF_HOME=/tmp/huggingface \
    TURNSTREAM_MODEL_DIR=/var/lib/turnstream/models \
    TURNSTREAM_HOST=0.0.0.0 \
    TURNSTREAM_WORKER_PORT=8400
# A number, so that Kubernetes can check runAsNonRoot.
USER 10001:10001
WORKDIR /var/lib/turnstream
EXPOSE 8400
HEALTHCHECK --interval=10s --timeout=8s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8400); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["turnstream"]
CMD ["gateway"]
