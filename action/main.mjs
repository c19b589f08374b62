// The GitHub Action. See docs/action.md.

import { comment } from "./comment.mjs";
import { gate } from "./gate.mjs";
import { install } from "./install.mjs";
import { kb } from "./kb.mjs";

const modes = new Map([["gate", gate], ["comment", comment]]);

// Neither the build nor the gate has any use for the token.
const inputs = { ...process.env };
delete process.env.INPUT_TOKEN;

try {
  const mode = modes.get(process.env.INPUT_MODE);
  if (!mode) throw new Error("`mode` must be gate or comment");
  await install();
  const snapshot = process.env.INPUT_SNAPSHOT;
  // It only helps to name issues, and a release's asset is missing while it is replaced.
  if (snapshot && kb(["import", "files", "--", snapshot]).status !== 0) {
    console.log("::warning::the snapshot could not be loaded");
  }
  process.exitCode = await mode(inputs);
} catch (error) {
  console.log(`::error::${error.message.replaceAll("%", "%25").replaceAll(/[\r\n]/g, " ")}`);
  process.exitCode = 2;
}
