FROM rust:1.95-slim AS build
WORKDIR /src
COPY . .
RUN scripts/release_binary.sh /

FROM scratch
COPY --from=build /crdgate /crdgate
USER 65532:65532
EXPOSE 10250
ENTRYPOINT ["/crdgate"]
