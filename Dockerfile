# docker build -t nephrokit:0.1.0 .                     GPU or CPU, with training
# docker build -t nephrokit:0.1.0-cpu --target cpu .    CPU only, without torch
FROM python:3.11.13-slim-bookworm AS cpu
ENV PYTHONPATH=/opt/nephrokit PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 HOME=/tmp
WORKDIR /opt/nephrokit
COPY deploy/requirements.txt ./
RUN pip install --no-deps -r requirements.txt
COPY pyproject.toml setup.py README.md LICENSE source/
COPY src source/src
COPY models source/models
RUN pip install --no-deps --no-build-isolation ./source && pip check && rm -r source
COPY plugins plugins
COPY slicer_cli_specs slicer_cli_specs
USER 65534:65534
ENTRYPOINT ["python", "-m", "plugins"]

FROM cpu AS full
USER root
COPY deploy/requirements-full.txt ./
RUN pip install --no-deps -r requirements-full.txt && pip check
# A commit of facebookresearch/detectron2, which is not on PyPI and has to be compiled.
ARG DETECTRON2=
RUN if [ -n "$DETECTRON2" ]; then \
      apt-get update && apt-get install -y --no-install-recommends g++ git && \
      pip install --no-build-isolation -c requirements.txt -c requirements-full.txt \
        "git+https://github.com/facebookresearch/detectron2@$DETECTRON2"; \
    fi
USER 65534:65534
# girder_worker asks for GPUs for an image with this label, and goes on without if there are none.
LABEL com.nvidia.volumes.needed=nvidia_driver
