FROM python:3.14-slim

RUN useradd --create-home --uid 10001 tensorfill && install -d -m 700 -o tensorfill /data

COPY pyproject.toml README.md constraints.txt /src/
COPY tensorfill /src/tensorfill
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[netcdf,postgres]" && rm -r /src

# Kernels are compiled for the CPU that runs them, so that happens at the first start and not here.
ENV TENSORFILL_DATA_DIR=/data NUMBA_CACHE_DIR=/data/kernels PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000

HEALTHCHECK --interval=15s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, 5); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]

ENTRYPOINT ["tensorfill"]
CMD ["serve", "--host", "0.0.0.0"]
