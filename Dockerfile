FROM python:3.14-slim AS build
COPY requirements.lock /source/
RUN python -m venv /opt/clearline && /opt/clearline/bin/pip install --no-cache-dir --requirement /source/requirements.lock
COPY . /source
RUN /opt/clearline/bin/pip install --no-cache-dir --no-deps /source && /opt/clearline/bin/pip check

FROM python:3.14-slim
COPY --from=build /opt/clearline /opt/clearline
COPY clearline/sample/digits.wav /opt/sample.wav
RUN useradd --create-home --uid 10001 clearline
USER 10001
WORKDIR /home/clearline
ENV PATH=/opt/clearline/bin:$PATH NUMBA_CACHE_DIR=/home/clearline/kernels PYTHONUNBUFFERED=1
# The demo starts a server, which compiles the kernels now and not at every container's start.
RUN clearline demo --fast

EXPOSE 8000
# The port opens only once the server is warm, and this works with TLS too.
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import os, socket; socket.create_connection(('127.0.0.1', os.getenv('CLEARLINE_PORT') or 8000))"]
ENTRYPOINT ["clearline"]
# Refuses to start without CLEARLINE_API_KEY or --allow-unauthenticated.
CMD ["serve", "--host", "0.0.0.0"]
