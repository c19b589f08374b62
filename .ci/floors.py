"""Fails if an accuracy figure is worse than its bound. Usage: floors.py BENCH_FOLDER KB_BINARY"""

import json
import subprocess
import sys
from pathlib import Path

# Just under what the shipped weights reach. Raise them when a change does better.
FLOORS = {
    "forms_right": 1.0,
    "project_top1": 0.71,
    "project_top5": 0.86,
    "project_known_precision": 0.96,
    "project_known_recall": 0.32,
    "unseen_called_new": 0.35,
    # A `reproduced` log repeats its issue's own options, as no real build does. The weights do not
    # reward that, which holds down these three; `known_recall` is mostly of that set.
    "reproduced_top1": 0.72,
    "reproduced_top5": 0.86,
    "known_recall": 0.28,
    "threads_top5": 0.69,
    "duplicates_top5": 0.88,
    "known_precision": 0.95,
    "precision": 0.95,
    "f1": 0.91,
    "rust_duplicates_top1": 0.46,
    "rust_duplicates_top5": 0.73,
    "strangers_called_new": 0.39,
    "gate_accepted": 0.80,
    "gate_stopped": 0.98,
}
CEILINGS = {
    "unseen_called_known": 0.03,
    "project_hidden_called_known": 0.03,
    "found_but_called_new": 0.03,
    "score_error": 0.05,
    "rust_unseen_called_known": 0.04,
    "strangers_called_known": 0.04,
    "strangers_called_likely": 0.14,
}

bench, kb = sys.argv[1:]
commands = [[Path(bench, "score"), job, "--hidden", "--kb", kb] for job in ("forms", "match", "cluster")]
commands += [[Path(bench, "score"), job, "--kb", kb] for job in ("rust", "strangers")]
commands.append([Path(__file__).with_name("gate.py"), bench, kb])
figures = {}
for command in commands:
    output = subprocess.run([sys.executable, *command], check=True, stdout=subprocess.PIPE, text=True).stdout
    print(output, end="")
    prefix = next((f"{job}_" for job in ("rust", "strangers") if job in command), "")
    figures.update({prefix + name: value for name, value in json.loads(output.splitlines()[-1]).items()})

faults = [f"{name} is {figures[name]}, below {bound}" for name, bound in FLOORS.items() if figures[name] < bound]
faults += [f"{name} is {figures[name]}, above {bound}" for name, bound in CEILINGS.items() if figures[name] > bound]
sys.exit("\n".join(faults) or None)
