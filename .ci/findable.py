"""Measures whether each benchmark issue is found by what kb shows of it. Usage: findable.py BENCH_FOLDER KB_BINARY

It searches for the issue's title, and for each crash's top frame and message. A frame or a message may be in hundreds of issues,
so those searches name the issue too, and must find it with every word.
"""

import gzip
import json
import subprocess
import sys
import tempfile
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

bench, kb = sys.argv[1:]
issues = Path(bench, "issues.jsonl.gz")
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
results: dict[str, list[bool]] = {"titles_found": [], "top_frames_found": [], "messages_found": []}


def get(path: str) -> dict:
    try:
        return json.load(opener.open(site + path))
    except urllib.error.HTTPError as refusal:
        return json.load(refusal)


def check(kind: str, name: str, query: str) -> None:
    page = get("/api/search?" + urllib.parse.urlencode({"q": query, "limit": 10 if kind == "titles_found" else 1}))
    results[kind].append(not page.get("partial") and name in [hit["id"] for hit in page.get("hits", [])])
    if not results[kind][-1]:
        print(f"{name} is not found by {query!r}", file=sys.stderr)


with tempfile.TemporaryDirectory() as store:
    subprocess.run([kb, "--db", store, "import", "files", issues], check=True, capture_output=True)
    with subprocess.Popen([kb, "--db", store, "--json", "serve", "--listen", "127.0.0.1:0"], stdout=subprocess.PIPE) as server:
        try:
            site = json.loads(server.stdout.readline())["url"].rstrip("/")
            for row in map(json.loads, gzip.open(issues)):
                issue = get(f"/api/issues/llvm/llvm-project/{row['number']}")
                check("titles_found", issue["id"], issue["title"])
                frames = {next(filter(None, (frame["function"] for frame in crash["frames"])), None) for crash in issue["crashes"]}
                messages = {crash["message"] for crash in issue["crashes"]}
                for kind, texts in (("top_frames_found", frames), ("messages_found", messages)):
                    for text in filter(None, texts):
                        check(kind, issue["id"], f"{issue['id']}\n{text}")
        finally:
            server.terminate()
print(json.dumps({kind: sum(found) / len(found) for kind, found in results.items()}))
