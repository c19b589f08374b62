"""Fails if an accuracy figure is worse than its bound. Usage: floors.py BENCH_FOLDER KB_BINARY"""

import json
import subprocess
import sys
from pathlib import Path

# Just under what the shipped weights reach. Raise them when a change does better.
FLOORS = {
    "forms_right": 1.0,
    "project_top1": 0.74,
    "project_top5": 0.88,
    "project_known_precision": 0.96,
    "project_known_recall": 0.42,
    "unseen_called_new": 0.33,
    # A `reproduced` log repeats its issue's own options, as no real build does. The weights do not
    # reward that, which holds down these three; `known_recall` is mostly of that set.
    "reproduced_top1": 0.72,
    "reproduced_top5": 0.88,
    "known_recall": 0.33,
    "threads_top5": 0.69,
    "duplicates_top5": 0.88,
    "known_precision": 0.93,
    "precision": 0.95,
    "f1": 0.91,
    "crowded_project_top1": 0.73,
    "crowded_project_top5": 0.81,
    "crowded_project_known_precision": 0.95,
    "crowded_project_known_recall": 0.36,
    "rust_duplicates_top1": 0.48,
    "rust_duplicates_top5": 0.73,
    "strangers_called_new": 0.50,
    "gate_accepted": 0.82,
    "gate_stopped": 0.98,
    "gate_with_starter_accepted": 0.83,
    "gate_with_starter_stopped": 0.98,
    "gate_with_issues_stopped": 0.98,
    "titles_found": 1.0,
    "top_frames_found": 1.0,
    "messages_found": 1.0,
}
CEILINGS = {
    "unseen_called_known": 0.03,
    "project_hidden_called_known": 0.03,
    "found_but_called_new": 0.03,
    "score_error": 0.065,
    "crowded_project_called_new": 0.10,
    "crowded_score_error": 0.06,
    "rust_unseen_called_known": 0.0,
    "rust_found_but_called_new": 0.04,
    "rust_score_error": 0.09,
    "strangers_called_known": 0.015,
    "strangers_called_likely": 0.10,
}

bench, kb = sys.argv[1:]
commands = [[Path(bench, "score"), job, "--hidden", "--kb", kb] for job in ("forms", "match", "cluster")]
commands += [[Path(bench, "score"), job, "--kb", kb] for job in ("crowded", "rust", "strangers")]
commands += [[Path(__file__).with_name(script), bench, kb] for script in ("gate.py", "findable.py")]
figures = {}
for command in commands:
    output = subprocess.run([sys.executable, *command], check=True, stdout=subprocess.PIPE, text=True).stdout
    print(output, end="")
    prefix = next((f"{job}_" for job in ("crowded", "rust", "strangers") if job in command), "")
    figures.update({prefix + name: value for name, value in json.loads(output.splitlines()[-1]).items()})

faults = [f"{name} is {figures[name]}, below {bound}" for name, bound in FLOORS.items() if figures[name] < bound]
faults += [f"{name} is {figures[name]}, above {bound}" for name, bound in CEILINGS.items() if figures[name] > bound]
sys.exit("\n".join(faults) or None)
