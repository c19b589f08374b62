// Every GraphQL query must be valid against GitHub's published schema.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { validate } from "@octokit/graphql-schema";

const folder = new URL("../../importers/src/github/queries/", import.meta.url);
const read = (name) => readFileSync(new URL(name, folder), "utf8");
const files = readdirSync(folder).filter((name) => name.endsWith(".graphql"));

test("there are queries, and the validator rejects a wrong one", () => {
  assert.ok(files.length >= 2);
  assert.notDeepEqual(validate("{ noSuchField }"), []);
});

const fragments = readdirSync(new URL("fragments/", folder)).map((name) => read(`fragments/${name}`));
const spreads = fragments.map((text) => `...${text.split(" ")[1]}`);

for (const name of files) {
  test(`${name} is valid`, () => {
    const wanted = read(name).includes("...Wanted") ? [`fragment Wanted on Issue { number ${spreads.join(" ")} }`, ...fragments] : [];
    assert.deepEqual(validate([read(name), ...wanted].join("\n")).map((error) => error.message), []);
  });
}
