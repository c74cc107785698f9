// The check of the catalogues finds what it is there to find. `tests/browser/chinese.test.js` runs it.

import assert from "node:assert/strict";
import test from "node:test";
import { compare, inWords } from "./catalogues.js";
import { messagesIn } from "./source.js";

const SOURCE = String.raw`
  /// "A comment is no message."
  fn open<'a>(name: &'a str) -> Result<()> {
      let quote = '"';
      tracing::warn!(name, "only the log has this");
      limits::at_most("timers", 1, 2)?;
      db.query("SELECT a FROM b").expect("a fault in the code");
      let advice = "; did you \
                    mean \"{}\" or {:?}?";
      let page = language.say("Both at once", "两种语言");
      Err(Error::invalid(format!(r#"{name:?} has no {{"key"}}{advice}"#)))
  }
  #[cfg(test)]
  mod tests { fn a() { f("only a test says this"); } }
  const LAST: &str = "after the tests";
`;

test("messages are told from the other literals", () => {
  assert.deepEqual(messagesIn(SOURCE), [
    "timers",
    'did you mean "{0}" or {1}?',
    '{name} has no {"key"}{advice}',
    "after the tests",
  ]);
});

test("a missing entry, a stale one and wrong placeholders are reported, ready to paste", () => {
  const messages = new Map(["it has {0}", "it is new", "for models"].map((key) => [key, "lib.rs"]));
  const area = { file: "zh.json", messages, literals: new Set(messages.keys()), labels: ["Label"] };
  const report = (texts, english) => inWords(compare([{ ...area, texts }], english)).split("\n");

  assert.deepEqual(report({ "it has {0}": "有 {+0}", "it is new": "新的", Label: "标签" }, ["for models"]), [""]);
  assert.deepEqual(report({ "it has {0}": "有 {1}", "it is old": "旧的" }, ["for models", "long gone"]).slice(0, -1), [
    "Add to zh.json, from its component:",
    '  "Label": "",',
    "Add to zh.json, from lib.rs:",
    '  "it is new": "",',
    "Remove from zh.json:",
    '  "it is old"',
    "Empty, or with other placeholders than the English, in zh.json:",
    '  "it has {0}"',
    "Remove from tests/translations/english.json:",
    '  "long gone"',
  ]);
});
