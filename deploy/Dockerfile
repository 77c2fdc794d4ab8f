# From the repository's root: docker build -f deploy/Dockerfile -t hark .
FROM golang:1.26 AS build
WORKDIR /source
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /image/hark ./cmd/hark && mkdir -p /empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /image/hark /usr/local/bin/hark
COPY --from=build --chown=65532:65532 /empty /var/lib/hark
USER 65532:65532
# It listens beyond loopback, so its first start needs HARK_ADMIN_TOKEN or HARK_ADMIN_TOKEN_FILE.
ENV HARK_LISTEN=:7070 HARK_DATA=/var/lib/hark/data HARK_LOG_FORMAT=json
VOLUME /var/lib/hark
EXPOSE 7070
ENTRYPOINT ["/usr/local/bin/hark"]
CMD ["serve"]
