// Every GraphQL query must be valid against GitHub's published schema.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { validate } from "@octokit/graphql-schema";

const folder = new URL("../../importers/src/github/", import.meta.url);
const files = readdirSync(folder).filter((name) => name.endsWith(".graphql"));

test("there are queries, and the validator rejects a wrong one", () => {
  assert.ok(files.length >= 2);
  assert.notDeepEqual(validate("{ noSuchField }"), []);
});

for (const name of files) {
  test(`${name} is valid`, () => {
    const errors = validate(readFileSync(new URL(name, folder), "utf8"));
    assert.deepEqual(errors.map((error) => error.message), []);
  });
}
