# hived on a CPU. See docs/deploy.md. The steps that both images share are in deploy/image/.
FROM ubuntu:24.04 AS base
COPY deploy/image /opt/image
RUN sh /opt/image/prepare

FROM base AS build
RUN apt-get update && apt-get install --yes --no-install-recommends python3-venv
COPY . /src
RUN sh /src/deploy/image/install cpu

FROM base
COPY --from=build /opt/hived /opt/hived
USER 10001
WORKDIR /home/hived
ARG MODEL=sentence-transformers/all-MiniLM-L6-v2
ENV PATH=/opt/hived/bin:$PATH \
    NUMBA_CACHE_DIR=/home/hived/.cache/numba \
    HIVED_MODEL=$MODEL \
    HIVED_DEVICE=cpu \
    HIVED_DATA_DIR=/data
RUN sh /opt/image/bake

VOLUME /data
EXPOSE 7420 7421
HEALTHCHECK --interval=15s --timeout=5s --start-period=120s CMD ["sh", "/opt/image/healthy"]
ENTRYPOINT ["hived"]
# Flags, not variables: the CLI inside the container reads HIVED_GRPC as the address to call.
CMD ["serve", "--grpc", "0.0.0.0:7420", "--http", "0.0.0.0:7421"]
