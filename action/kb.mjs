// Runs kb, with no shell. What it prints is safe in a job's log.

import { spawnSync } from "node:child_process";

const LARGEST_OUTPUT = 256 << 20;

export function kb(words, { input = "", env = {} } = {}) {
  const options = { input, env: { ...process.env, ...env }, encoding: "utf8", maxBuffer: LARGEST_OUTPUT };
  const { status, stdout, error } = spawnSync("kb", words, { ...options, stdio: ["pipe", "pipe", "inherit"] });
  if (status === null) throw new Error(`kb could not be run: ${error?.code ?? "it was killed"}`);
  return { status, stdout };
}
