"""Fails if an accuracy figure is worse than its bound. Usage: floors.py SCORE_SCRIPT KB_BINARY"""

import json
import subprocess
import sys

# Just under what docs/matching.md reports. Raise them when a change does better.
FLOORS = {
    "forms_right": 1.0,
    "reproduced_top1": 0.74,
    "reproduced_top5": 0.91,
    "threads_top5": 0.69,
    "duplicates_top5": 0.88,
    "known_precision": 0.92,
    "known_recall": 0.42,
    "precision": 0.95,
    "f1": 0.91,
}
CEILINGS = {"unseen_called_known": 0.04}

score, kb = sys.argv[1:]
figures = {}
for job in ("forms", "match", "cluster"):
    output = subprocess.run([sys.executable, score, job, "--kb", kb], check=True, stdout=subprocess.PIPE, text=True).stdout
    print(output, end="")
    figures.update(json.loads(output.splitlines()[-1]))

faults = [f"{name} is {figures[name]}, below {bound}" for name, bound in FLOORS.items() if figures[name] < bound]
faults += [f"{name} is {figures[name]}, above {bound}" for name, bound in CEILINGS.items() if figures[name] > bound]
sys.exit("\n".join(faults) or None)
