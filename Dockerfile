FROM python:3.11-slim-bookworm AS build
# cpu, or gpu
ARG DEVICE=cpu
RUN apt-get update && apt-get install --yes --no-install-recommends build-essential cmake
WORKDIR /source
COPY . .
RUN python -m venv /opt/sunwai \
    && /opt/sunwai/bin/pip install --no-cache-dir --constraint constraints.txt . \
    && if [ "$DEVICE" = gpu ]; then \
         /opt/sunwai/bin/pip uninstall --yes onnxruntime \
         && /opt/sunwai/bin/pip install --no-cache-dir --constraint constraints.txt --requirement requirements-gpu.txt; \
       fi

FROM python:3.11-slim-bookworm
# KubeRay's own probes use wget.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 sunwai \
    && install --directory --owner sunwai /data /models
COPY --from=build /opt/sunwai /opt/sunwai
# KubeRay starts Ray from a login shell, which would reset the path.
RUN ln --symbolic /opt/sunwai/bin/ray /opt/sunwai/bin/sunwai /usr/local/bin/
USER 1000
# With this file, Ray asks no cloud's metadata address where it is.
RUN echo '{}' > /home/sunwai/ray_bootstrap_config.yaml
ENV SUNWAI_HOME=/data SUNWAI_CACHE=/models HF_HOME=/models/downloads RAY_USAGE_STATS_ENABLED=0
# Where GKE mounts the GPU's driver.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
EXPOSE 8000
CMD ["sunwai", "serve", "--host", "0.0.0.0"]
