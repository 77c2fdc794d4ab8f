# From the repository's root: docker build -f deploy/Dockerfile -t hark .
# Add --build-arg VERSION=v1.0.0 --build-arg COMMIT=$(git rev-parse HEAD) for hark version to show them.
FROM golang:1.26 AS build
WORKDIR /source
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION COMMIT
RUN stamped=github.com/hark/hark/internal/cli && mkdir -p /empty && CGO_ENABLED=0 go build -trimpath \
    -ldflags "-s -X $stamped.releaseVersion=$VERSION -X $stamped.releaseCommit=$COMMIT" -o /image/hark ./cmd/hark

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /image/hark /usr/local/bin/hark
COPY --from=build --chown=65532:65532 /empty /var/lib/hark
# hark demo and --sort keep files here.
COPY --from=build --chown=65532:65532 /empty /tmp
WORKDIR /var/lib/hark
USER 65532:65532
# It listens beyond loopback, so its first start needs HARK_ADMIN_TOKEN or HARK_ADMIN_TOKEN_FILE.
ENV HARK_LISTEN=:7070 HARK_DATA=/var/lib/hark/data HARK_LOG_FORMAT=json
VOLUME /var/lib/hark
EXPOSE 7070
ENTRYPOINT ["/usr/local/bin/hark"]
CMD ["serve"]
