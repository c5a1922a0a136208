#!/bin/sh
# Publish one turn with nothing but redis-cli, and print its record.
#
#   REDIS_URL=redis://127.0.0.1:6379 deploy/hosts/redis_host.sh SESSION_ID 'The reply.'
set -eu
session=${1:?give a session id} text=${2:?give a reply}
url=${REDIS_URL:?set REDIS_URL} namespace=${NAMESPACE:-ts}
# redis-cli 7.0 takes the empty user of redis://:password@host literally.
case $url in *://:*) url=${url%%://:*}://default:${url#*://:} ;; esac

redis() { redis-cli -u "$url" --no-auth-warning -c -e --raw "$@"; }
# Redis has a JSON encoder, which sh has not.
turn='return cjson.encode{type="turn_stopped", session_id=ARGV[1], event_id=ARGV[2], text=ARGV[3]}'

# The partition is the session id's CRC-32, which gzip puts in its trailer, lowest byte first.
set -- $(printf %s "$session" | gzip | tail -c 8 | od -An -N4 -tu1)
partitions=$(redis GET "$namespace:{shared}:partitions")
prefix="$namespace:{$((($1 + ($2 << 8) + ($3 << 16) + ($4 << 24)) % ${partitions:?start turnstream first}))}"

last=$(redis XREVRANGE "$prefix:session:$session" + - COUNT 1 | head -n 1)
# With an event id, a turn that is sent twice counts once.
event=$(redis EVAL "$turn" 0 "$session" "$(date +%s)-$$" "$text")
redis XADD "$prefix:inbox:turns" '*' data "$event" >/dev/null
redis XREAD BLOCK 30000 COUNT 1 STREAMS "$prefix:session:$session" "${last:-0}" | grep '^{'
