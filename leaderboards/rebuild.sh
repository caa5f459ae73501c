#!/usr/bin/env bash
# Run boards again from their experiment.toml: those that are named, or all of them.
set -euo pipefail
cd "$(dirname "$0")"
[ $# -gt 0 ] || set -- */
for board in "${@%/}"; do
  rm -rf "${board:?}"/{results.json,scores.parquet,index.html,jobs}
  recbench compare "$board/experiment.toml" --out "$board" --format markdown >"$board/README.md"
done
[ ! -f ml-1m/results.json ] || recbench report ml-1m --format svg >ml-1m/chart.svg
