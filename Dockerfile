FROM node:22-bookworm-slim AS web
WORKDIR /src/host/console/web
COPY docs/openapi.json /src/docs/
COPY host/console/web .
RUN npm ci --include=dev && npm run build -- --outDir /web

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
COPY --from=web /web /web
RUN rustup target add wasm32-wasip2 && INSULA_BUILT_WEB=/web cargo build --locked --release

FROM debian:bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 insula && install --directory --owner insula --mode 700 /data
COPY --from=build /src/target/release/insula /usr/local/bin/
USER insula
ENV INSULA_HOME=/data INSULA_HIDE_TOKEN=1
VOLUME /data
EXPOSE 7788
ENTRYPOINT ["insula"]
CMD ["run", "--listen", "0.0.0.0:7788"]
