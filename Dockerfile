FROM golang:1.27-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -pgo=cmd/freqcap/release.pgo -ldflags "-s -w -X main.version=$VERSION" -o /freqcap ./cmd/freqcap

FROM alpine:3.22
RUN adduser -D -H -u 10001 freqcap && install -d -o freqcap -g freqcap -m 0700 /data
COPY --from=build /freqcap /usr/local/bin/freqcap
USER 10001
ENV FREQCAP_LISTEN=0.0.0.0:8080 FREQCAP_DATA=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=3s --start-period=30s \
    CMD wget -q -O /dev/null "http://127.0.0.1:${FREQCAP_LISTEN##*:}/readyz"
ENTRYPOINT ["freqcap"]
CMD ["serve"]
