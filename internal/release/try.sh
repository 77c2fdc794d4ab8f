#!/usr/bin/env bash
# Builds the release archive for this machine, unpacks it outside the checkout, and does
# there what the README starts with: hark match, hark serve with its curl lines, and hark demo.
set -euo pipefail
cd "$(dirname "$0")/../.."

work=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$work"' EXIT
version=v0.0.0-trial
go run ./internal/release -version $version -targets "$(go env GOHOSTOS)/$(go env GOHOSTARCH)" -out "$work"
want=$(go run ./cmd/hark match --subs examples/flats.hark examples/listings.jsonl)

cd "$work"
shasum=$(command -v sha256sum || echo shasum -a 256)
$shasum -c SHA256SUMS
tar -xzf hark_*.tar.gz
cd hark_*/
unset "${!HARK_@}"
export no_proxy='*' CURL_HOME=$work

# expect WHAT PATTERN TEXT
expect() {
  grep -q -- "$2" <<<"$3" || { printf '%s gave\n%s\nand not %s\n' "$1" "$3" "$2"; exit 1; }
}

# await PATTERN FILE
await() {
  for _ in $(seq 1200); do
    grep -qs -- "$1" "$2" && return
    kill -0 "$server" || break
    sleep 0.1
  done
  expect "$2" "$1" "$(cat "$2")"
}

# start COMMAND sets address once the server is ready.
start() {
  ./hark "$@" --listen 127.0.0.1:0 --log-level info >"$1.log" 2>&1 &
  server=$!
  await 'msg=ready' "$1.log"
  address=$(grep 'msg=ready' "$1.log" | grep -o '127\.0\.0\.1:[0-9]*')
}

stop() {
  kill "$server"
  wait "$server"
  server=
}

expect 'hark version' "^hark  *$version\$" "$(./hark version)"
ls LICENSE licenses/go/LICENSE licenses/github.com/nats-io/nats-server/*/LICENSE docs/api.md deploy/hark.service >/dev/null

got=$(./hark match --subs examples/flats.hark examples/listings.jsonl)
if [ -z "$got" ] || [ "$got" != "$want" ]; then
  printf 'hark match gave\n%s\nand not\n%s\n' "$got" "$want"
  exit 1
fi

start serve
line() { grep '^curl .*localhost:7070/' README.md | sed -n "$1s/localhost:7070/$address/p"; }
expect 'the first curl line' '"outcome":"created"' "$(eval "$(line 1) -sS")"
expect 'the second curl line' '"accepted":1' "$(eval "$(line 2) -sS")"
eval "exec $(line 3) -s" >stream.log &
await '"subscription":"cheap","seq":1,' stream.log
stop

start demo
expect 'the demo' '<html' "$(curl -sSfL "$address/demo")"
curl -sSN "$address/v1/watch" -G --data-urlencode 'query=rent > 0' >market.log &
await '"rent"' market.log
stop
echo "the archive works"
