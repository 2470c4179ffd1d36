# Build from the repository's root: docker build -f docker/Dockerfile -t kedface .

FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/kedface/bin:$PATH
WORKDIR /source
COPY requirements/run.txt ./
RUN python -m venv /opt/kedface && pip install --require-hashes -r run.txt
COPY . .
RUN pip install --no-deps . && python docker/fetch_weights.py /opt/weights

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --no-create-home --home-dir /data kedface \
    && install -d -o kedface -g kedface -m 700 /data
COPY --from=build /opt/kedface /opt/kedface
COPY --from=build /opt/weights /opt/weights
ENV PATH=/opt/kedface/bin:$PATH
ENV KEDFACE_DATA_DIR=/data
ENV KEDFACE_WEIGHTS_DIR=/opt/weights
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-I", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["kedface"]
CMD ["serve", "--host", "0.0.0.0"]
