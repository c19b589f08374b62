"""Fits matcher/data/weights.toml to the benchmark, and prints figures that are cross-validated by bug.

Usage: fit.py BENCH_FOLDER KB_BINARY LLVM_19_BIN_FOLDER

The stores are, in order: the benchmark's issues; each of them ten times; every eighth; all with the starter set; all
after `kb replay`; rustc's.
"""

import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path

COPIES, NUMBERS_PER_COPY = 10, 1_000_000
ROOT = Path(__file__).resolve().parent.parent
bench, kb, llvm = map(Path, sys.argv[1:])


def read(name: str) -> list[dict]:
    return [json.loads(line) for line in gzip.open(bench / name)]


def write(name: str, rows: list[dict]) -> Path:
    Path(scratch, name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return Path(scratch, name)


def store(name: str, issues: Path) -> Path:
    subprocess.run([kb, "--db", Path(scratch, name), "import", "files", issues], check=True)
    return Path(scratch, name)


with tempfile.TemporaryDirectory() as scratch:
    queries, strangers = read("queries.jsonl.gz"), read("strangers.jsonl.gz")
    usual = [query for query in queries if query["set"] in ("project", "unseen")]
    of_any_copy = [query | {"right": [number + copy * NUMBERS_PER_COPY for number in query["right"] for copy in range(COPIES)]} for query in usual]
    issues, copies = read("issues.jsonl.gz"), Path(scratch, "copies.jsonl")
    subprocess.run([sys.executable, bench / "speed", "--write", copies, "--issues", str(COPIES * len(issues))], check=True)
    plain, replayed = (store(name, bench / "issues.jsonl.gz") for name in ("plain", "replayed"))
    subprocess.run([kb, "--db", replayed, "replay", "--llvm", llvm, "--search", "is:crash"], check=True, stdout=subprocess.DEVNULL)
    stores = [
        *(plain, write("all.jsonl", queries + strangers)),
        *(store("crowded", copies), write("crowded.jsonl", of_any_copy)),
        *(store("small", write("eighth.jsonl", issues[7::8])), write("usual.jsonl", usual)),
        *("--starter", plain, write("with-strangers.jsonl", usual + strangers)),
        *(replayed, Path(scratch, "usual.jsonl")),
        *(store("rust", bench / "rust/issues.jsonl.gz"), write("rust.jsonl", read("rust/queries.jsonl.gz"))),
    ]
    fit = ["cargo", "run", "--release", "-p", "kb-index", "--example", "accuracy", "--", "fit", *stores]
    table = subprocess.run(fit, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    (ROOT / "matcher/data/weights.toml").write_bytes(table)
