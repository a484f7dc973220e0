// Lists and drafts: what is typed is what is stored.
import assert from "node:assert/strict";
import { test } from "node:test";
import { parse, parseAllDocuments } from "yaml";
import { COMMAS, SHELL_WORDS } from "../src/model/notation";
import { Draft, STARTER, type Work } from "../src/pages/create/draft";
import { awkwardLists } from "./random";

const COMMAND = ["spec", "trialTemplate", "command"];

function edited(work: Work, edit: (draft: Draft) => void): Work {
  let result = work;
  edit(
    new Draft(work, (next) => {
      result = next;
    }),
  );
  return result;
}

test("any list survives each notation", () => {
  for (const list of awkwardLists(5000))
    for (const { split, join } of [COMMAS, SHELL_WORDS]) assert.deepEqual(split(join(list)), list, join(list));
});

test("lists are read as people type them", () => {
  const lists = {
    " adam ,sgd,": ["adam", "sgd"],
    "\"64,64\", '128,128'": ["64,64", "128,128"],
    '["64,64", "128,128"]': ["64,64", "128,128"],
    "[64, 64], (3, 3), it's": ["[64, 64]", "(3, 3)", "it's"],
  };
  for (const [text, list] of Object.entries(lists)) assert.deepEqual(COMMAS.split(text), list);
  assert.deepEqual(SHELL_WORDS.split("a \\\n  b\\ c \"d\\\"\" '' 'open"), ["a", "b c", 'd"', "", "open"]);
});

test("any list survives the YAML, for a reader that knows null too", () => {
  for (const list of awkwardLists(1000)) {
    const { text } = edited({ text: STARTER }, (draft) => draft.set(COMMAND, list));
    assert.deepEqual(new Draft({ text }, () => {}).list(COMMAND), list, text);
    const typed: unknown[] = parse(text).spec.trialTemplate.command;
    assert.ok(
      typed.every((entry) => entry !== null && typeof entry !== "object"),
      text,
    );
  }
});

test("what a choice sets aside comes back with it", () => {
  const path = COMMAND.slice(0, 2);
  const away = edited({ text: STARTER }, (draft) => draft.swap(path, "", "map", { configMap: { configMapName: "m" } }));
  assert.deepEqual(parse(away.text).spec.trialTemplate, { configMap: { configMapName: "m" } });
  assert.equal(edited(away, (draft) => draft.swap(path, "map", "")).text, STARTER);
});

test("the form edits the Experiment among several documents, and each keeps its lines", () => {
  const map = "kind: ConfigMap # kept\nmetadata: {name: jobs}\n";
  for (const source of [`${map}---\n${STARTER}`, `---\n${STARTER}---\n${map}---\n`]) {
    const { text } = edited({ text: source }, (draft) => draft.set(["metadata", "name"], "renamed"));
    assert.ok(text.includes(map) && parseAllDocuments(text).every(({ errors }) => !errors.length));
    const { parts } = new Draft({ text }, () => {});
    assert.deepEqual(parts.map(({ name }) => name).sort(), ["jobs", "renamed"]);
    const lineOf = (within: string, kind: string) => within.split(`kind: ${kind}`)[0]?.split("\n").length;
    for (const part of parts) assert.equal(lineOf(part.text, part.kind), lineOf(text, part.kind));
  }
});
