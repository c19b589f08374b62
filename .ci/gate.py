"""Measures `kb cluster --baseline` on the benchmark's `clusters` logs. Usage: gate.py BENCH_FOLDER KB_BINARY

The baseline has one log of every other bug. Each round then asks with one further log of every bug, so that no
log passes through another of its own bug. This is done for both halves of the bugs, and for three users: one with no issues,
one with the benchmark's, and one with the starter set.
"""

import collections
import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path

bench, kb = sys.argv[1:]
figures = {}
with tempfile.TemporaryDirectory() as scratch:
    logs_of = collections.defaultdict(list)
    for query in map(json.loads, gzip.open(Path(bench, "queries.jsonl.gz"))):
        if query["set"] == "clusters":
            path = Path(scratch, query["name"])
            path.write_text(query["log"], encoding="utf-8")
            logs_of[query["bug"]].append(str(path))

    def run(store, starter, *words):
        done = subprocess.run([kb, "--db", f"{scratch}/{store}", "--json", *words], capture_output=True, text=True, env={"KB_STARTER": starter})
        if done.returncode > 1:
            sys.exit(done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    run("issues", "off", "import", "files", Path(bench, "issues.jsonl.gz"))
    for name, store, starter in (("gate", "empty", "off"), ("gate_with_issues", "issues", "off"), ("gate_with_starter", "empty", "on")):
        passed = {True: [], False: []}
        for half in (0, 1):
            baseline, accepted = f"{scratch}/{name}-{half}.toml", set(sorted(logs_of)[half::2])
            run(store, starter, "cluster", "--write-baseline", baseline, *(logs_of[bug][0] for bug in accepted))
            for turn in range(max(map(len, logs_of.values()))):
                bug_of = {logs[turn]: bug for bug, logs in logs_of.items() if turn < len(logs) and (turn or bug not in accepted)}
                groups = run(store, starter, "cluster", "--baseline", baseline, *bug_of)
                stopped = {log for group in groups if group["baseline"] == "new" for log in group["logs"]}
                for log, bug in bug_of.items():
                    passed[bug in accepted].append(log not in stopped)
        share = lambda flags: sum(flags) / len(flags)
        figures |= {f"{name}_accepted": round(share(passed[True]), 3), f"{name}_stopped": round(1 - share(passed[False]), 3)}

print(json.dumps(figures))
