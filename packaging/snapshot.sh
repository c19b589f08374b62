#!/usr/bin/env bash
# Carries the import of a tracker on, replays its crashes, and writes the snapshot. Run it again with the same
# KB_DB, and it resumes. With CLONE set to a folder, the snapshot has the fixes that this clone shows.
# Usage: snapshot.sh OWNER/REPO FILE [LLVM_FOLDER...]
set -euo pipefail
repository=$1 file=$2
shift 2

# kb waits out the hourly quota by itself, and loses nothing when it is stopped.
for_at_most() {
  local limit=$1 status=0
  shift
  timeout "$limit" "$@" || status=$?
  if ((status == 124)); then
    echo "stopped after $limit; the next run goes on from here" >&2
  else
    return "$status"
  fi
}

for_at_most "${IMPORT_TIME:-200m}" kb import github "$repository" ${API_URL:+--api-url "$API_URL"}
unset GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN
if [[ -n ${CLONE:-} ]]; then
  kb import git "$CLONE" --repo "$repository"
fi
for llvm in "$@"; do
  for_at_most "${REPLAY_TIME:-30m}" kb replay --search is:crash --llvm "$llvm" --json > /dev/null
done
kb export --crashes "$file"
