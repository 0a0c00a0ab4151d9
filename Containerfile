# The image for kubectl debug and docker run --pid. docs/containers.md has the commands.
ARG BUILDER=node:20-bookworm-slim
ARG BASE=debian:bookworm-slim

FROM ${BUILDER} AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts && npm run build:binary -- /coldspot

FROM ${BASE}
COPY --from=build /coldspot /usr/local/bin/coldspot
COPY --from=build /source/docs /usr/local/share/doc/coldspot
# A disk for the copy of the JVM's memory, also when the root is read-only.
VOLUME /tmp
WORKDIR /tmp
ENTRYPOINT ["coldspot"]
CMD ["--help"]
