FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/phonecast
COPY pyproject.toml README.md LICENSE /source/
COPY app /source/app
COPY decoders /source/decoders
COPY models /source/models
RUN /opt/phonecast/bin/pip install --no-cache-dir /source

# The `cuda` extra brings the CUDA 13 and cuDNN 9 libraries that this onnxruntime-gpu was built for.
FROM build AS build-gpu
RUN /opt/phonecast/bin/pip install --no-cache-dir "/source[cuda]"

FROM python:3.11-slim-bookworm AS base
RUN useradd --uid 10001 --no-create-home phonecast && install -d -o phonecast /spool
ENV PATH=/opt/phonecast/bin:$PATH PHONECAST_HOST=0.0.0.0 PHONECAST_PORT=8000 TMPDIR=/spool
USER 10001
VOLUME /spool
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['PHONECAST_PORT'])); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["phonecast"]
CMD ["serve"]

FROM base AS gpu
COPY --from=build-gpu /opt/phonecast /opt/phonecast
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility PHONECAST_DEVICE=cuda

FROM base AS cpu
COPY --from=build /opt/phonecast /opt/phonecast
ENV PHONECAST_DEVICE=cpu
