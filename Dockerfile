# Any image with Python 3.14 or newer, glibc and the venv module will do.
ARG BASE_IMAGE=python:3.14-slim

FROM ${BASE_IMAGE} AS build
ENV PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1
# pip stays in this stage, outside the environment that ships.
RUN python3 -m venv /opt/pip && python3 -m venv --without-pip /opt/causalwire
WORKDIR /src
# The dependencies come first, so that a change to the code reuses their layer.
COPY requirements/runtime.txt .
RUN /opt/pip/bin/pip --python /opt/causalwire install --no-deps --require-hashes -r runtime.txt
COPY . .
RUN /opt/pip/bin/pip --python /opt/causalwire install --no-deps .

FROM ${BASE_IMAGE}
COPY --from=build /opt/causalwire /opt/causalwire
# numba and the workers write under /tmp, so a read-only root needs a volume there.
# No filled numba cache ships: its entries fit one CPU model, or else give up its vector units.
ENV PATH=/opt/causalwire/bin:$PATH \
    CAUSALWIRE_HOST=0.0.0.0 \
    NUMBA_CACHE_DIR=/tmp/numba
# Numeric, or Kubernetes cannot tell that it is not root.
USER 10001:10001
EXPOSE 50051 9090
ENTRYPOINT ["causalwire"]
CMD ["serve"]
