#!/usr/bin/env bash
# Run boards again from their experiment.toml: those that are named, or all of them.
# Online Retail is no named dataset: its CSV must lie in $RECBENCH_DATA/online-retail/.
set -euo pipefail
cd "$(dirname "$0")"
[ $# -gt 0 ] || set -- */
for board in "${@%/}"; do
  [[ $board != online-retail* ]] || cp -f "$RECBENCH_DATA/online-retail/online-retail.csv.gz" "$board"
  rm -rf "${board:?}"/{results.json,scores.parquet,index.html,jobs,charts}
  recbench compare "$board/experiment.toml" --out "$board" --format markdown ${JOBS:+--jobs "$JOBS"} >"$board/README.md"
done
