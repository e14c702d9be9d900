#!/usr/bin/env bash
# Find a mention's concept in Qdrant itself, with curl as the only program.
#
#     bash examples/direct_read.sh "инфаркта миокарда" DISO
#
# It takes the same settings as direct_read.py.
set -euo pipefail

points="${QDRANT_URL:-http://127.0.0.1:6333}/collections/${INDEX_NAME:-umls}_$2/points"

# The header with the key goes through a pipe, which keeps it out of the process list.
post() { curl -sS --fail -H @<(echo "$1") -H 'Content-Type: application/json' -d "$3" "$2"; }
qdrant() { post "api-key: ${QDRANT_API_KEY:-}" "$points/$1" "$2"; }

# Prints a string or a flat list from a JSON text, as JSON.
field() {
  local pattern="\"$1\":"'("([^"\\]|\\.)*"|\[[^]]*\])'
  if [[ $2 =~ $pattern ]]; then echo "${BASH_REMATCH[1]}"; fi
}

# Of the concepts that share a name, the one that the sources listed first.
concept_named() {
  local found
  found=$(qdrant scroll '{"limit": 1, "with_payload": ["cui"], "filter": {"must": [
    {"key": "norm", "match": {"value": '"$1"'}}, {"key": "order", "match": {"value": 0}}]}}') || exit
  field cui "$found"
}

text=${1//\\/\\\\}
text=${text//\"/\\\"}
embedding=$(post "Authorization: Bearer ${LINKER_API_KEY:-}" \
  "${LINKER_URL:-http://127.0.0.1:8000}/v1/embed" "{\"text\": \"$text\"}")

cui=$(concept_named "$(field norm "$embedding")")
if [[ -z $cui ]]; then
  nearest=$(qdrant query '{"query": '"$(field vector "$embedding")"', "limit": 20,
    "with_payload": ["norm"],
    "params": {"hnsw_ef": 192, "quantization": {"rescore": true, "oversampling": 2.0}}}')
  cui=$(concept_named "$(field norm "$nearest")")
fi
echo "${cui//\"/}"
