FROM rust:1.95-slim AS build
WORKDIR /src
COPY . .
# Naming the target keeps the static flag away from procedural macros, which cannot be built with it.
RUN target=$(rustc --print host-tuple) \
 && RUSTFLAGS="-C target-feature=+crt-static" cargo build --release --locked --target "$target" \
 && cp "target/$target/release/crdgate" /crdgate

FROM scratch
COPY --from=build /crdgate /crdgate
USER 65532:65532
EXPOSE 10250
ENTRYPOINT ["/crdgate"]
