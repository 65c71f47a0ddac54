FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --bin hookgate && cp target/release/hookgate /hookgate

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /hookgate /usr/local/bin/
# A new volume at this path takes its owner from the image.
RUN install -d -o 65532 -g 65532 -m 700 /var/lib/hookgate
USER 65532:65532
WORKDIR /etc/hookgate
# There is no default store here: replicas must not each get their own.
ENV HOOKGATE_LISTEN=0.0.0.0:8787
ENV HOOKGATE_UNSAVED_FOLDER=/var/lib/hookgate
EXPOSE 8787
ENTRYPOINT ["hookgate"]
CMD ["serve"]
