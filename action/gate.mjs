// Fails on a crash that the baseline lacks, and writes the step's summary.

import { appendFileSync } from "node:fs";
import { kb } from "./kb.mjs";

// GitHub drops a summary of over 1 MiB whole.
const LONGEST_SUMMARY = 1_000_000;

export function gate({ INPUT_LOGS = "", INPUT_BASELINE, GITHUB_STEP_SUMMARY }) {
  const logs = INPUT_LOGS.split("\n").map((line) => line.trim()).filter(Boolean);
  if (logs.length === 0) throw new Error("the gate needs `logs`");
  const { status, stdout } = kb(["cluster", "--markdown", `--baseline=${INPUT_BASELINE}`, "--", ...logs]);
  process.stdout.write(stdout);
  appendFileSync(GITHUB_STEP_SUMMARY, shortened(stdout || "### kb could not run the gate\n\nThe step's log says why.\n"));
  if (status === 1) console.log("::error::a compiler crashed in a way that the baseline does not have");
  return status;
}

// Cut at a line's end, so that no code span is left open.
function shortened(markdown) {
  const bytes = Buffer.from(markdown);
  if (bytes.length <= LONGEST_SUMMARY) return markdown;
  return `${bytes.subarray(0, bytes.lastIndexOf("\n", LONGEST_SUMMARY))}\n\nThe rest is in the step's log.\n`;
}
