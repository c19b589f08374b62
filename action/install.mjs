// Builds kb, unless it is installed. A job's container may have no Rust, and then gets one in the runner's temporary folder.

import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

const SOURCE = fileURLToPath(new URL("..", import.meta.url));

const isInstalled = (program) => spawnSync(program, ["--version"]).status === 0;

export async function install() {
  if (isInstalled("kb")) return;
  const root = join(process.env.RUNNER_TEMP, "kb");
  const env = isInstalled("rustup") ? process.env : await withRustup(root);
  run("rustup", ["toolchain", "install", "stable", "--profile", "minimal"], env);
  run("cargo", ["+stable", "install", "--locked", "--path", SOURCE, "--root", root], env);
  process.env.PATH = join(root, "bin") + delimiter + process.env.PATH;
  appendFileSync(process.env.GITHUB_PATH, `${join(root, "bin")}\n`);
}

/** The environment of a rustup that lives in `root`. */
async function withRustup(root) {
  const processor = { x64: "x86_64", arm64: "aarch64" }[process.arch];
  if (process.platform !== "linux" || !processor) throw new Error("neither kb nor rustup is installed: install one in an earlier step");
  const site = process.env.RUSTUP_UPDATE_ROOT ?? "https://static.rust-lang.org/rustup";
  const response = await fetch(`${site}/dist/${processor}-unknown-linux-gnu/rustup-init`);
  if (!response.ok) throw new Error(`rustup could not be fetched: HTTP ${response.status}`);
  const [installer, CARGO_HOME, RUSTUP_HOME] = ["rustup-init", "cargo", "rustup"].map((name) => join(root, name));
  mkdirSync(root, { recursive: true });
  writeFileSync(installer, Buffer.from(await response.arrayBuffer()), { mode: 0o755 });
  const env = { ...process.env, CARGO_HOME, RUSTUP_HOME, PATH: join(CARGO_HOME, "bin") + delimiter + process.env.PATH };
  run(installer, ["-y", "--no-modify-path", "--default-toolchain", "none"], env);
  return env;
}

function run(program, words, env) {
  if (spawnSync(program, words, { env, stdio: "inherit" }).status === 0) return;
  throw new Error("kb could not be built, which takes a C compiler: install one, or kb itself, in an earlier step");
}
