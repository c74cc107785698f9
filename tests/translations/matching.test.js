// How the console matches a message against templates, with the real catalogues.

import assert from "node:assert/strict";
import test from "node:test";
import { hostAreas } from "./catalogues.js";
import { importFromWeb } from "./web.js";

const { catalogueOf, translateLabel, translateMessage } = await importFromWeb("i18n/catalogue.ts");
const texts = Object.assign({}, ...hostAreas().map(({ texts }) => texts));
const host = [catalogueOf(texts)];

const own = [
  catalogueOf({
    "it is closed": "它已关闭",
    "the file": "文件",
    "try again later": "请稍后再试",
    "did you mean {meant}?": "你是指 {meant} 吗？",
    "could not reach {origin}": "无法连接 {origin}",
    "there is no bot {name}{0}": "没有机器人 {name}{+0}",
    "the vendor answered {status}: {words}": "对方返回了 {status}：{words}",
    "{count} calls in a row have failed: {why}": "连续 {count} 次失败：{+why}",
    "{what} is too long: {bytes} bytes": "{+what}过长：{bytes} 字节",
    "{why}; check the address": "{+why}；请检查地址",
    "{count} events": "{count} 个事件",
    Feeds: "订阅源",
  }),
];

test("each link of a chain is translated", () => {
  for (const [english, chinese] of [
    ["could not reach a.test: it is closed; try again later", "无法连接 a.test：它已关闭；请稍后再试"],
    ["bots/main/bot.toml: the file is too long: 9 bytes", "bots/main/bot.toml：文件过长：9 字节"],
    ["3 calls in a row have failed: could not reach a.test: it is closed", "连续 3 次失败：无法连接 a.test：它已关闭"],
    ["there is no bot mian; did you mean main?", "没有机器人 mian；你是指 main 吗？"],
    ["notes.md is too long: 9 bytes", "notes.md 过长：9 字节"],
    ["there is no bot mian", "没有机器人 mian"],
    ["It is closed. Try again later.", "它已关闭。请稍后再试。"],
    ["could not reach a.test: some library's words", "无法连接 a.test：some library's words"],
    ["it is closed\n  at line 3", "它已关闭\n  at line 3"],
  ]) {
    assert.equal(translateMessage(english, own), chinese);
  }
});

test("the words of others stay as they are, even where they are ours too", () => {
  for (const [english, chinese] of [
    ["the vendor answered 500: it is closed; try again later", "对方返回了 500：it is closed; try again later"],
    ["the vendor answered 404: it is closed; check the address", "对方返回了 404：it is closed；请检查地址"],
    ['there is no bot "a: it is closed"', '没有机器人 "a: it is closed"'],
    ["there is no bot $&{name}{+0}", "没有机器人 $&{name}{+0}"],
    ["we hold many public events"],
    ["Feeds"],
    ["constructor"],
    [""],
  ]) {
    assert.equal(translateMessage(english, own), chinese ?? english);
  }
  assert.equal(translateLabel("Feeds", own), "订阅源");
  assert.equal(translateLabel("Feeds, it is closed", own), "Feeds, it is closed");
});

test("where several of the host's templates fit, the one that leaves no English is taken", () => {
  for (const english of [
    'Connect to the hosts in its setting `api` (by default "https://a.test").',
    'Send the secret `p` to the hosts in its setting `server`, on a line of its own as "AUTH {{secret}}", encoded as ' +
      'the base64 of "{{secret}}", with the text in its setting `account` (by default ""). The receiver could send ' +
      "it back to the plugin.",
    'the setting `nick` is wrong: character 1 cannot be "1" (an example is "my-helper")',
    'Send the secret `key` to `a.test`, `b.test`, in the path, after `/file` as "/{{secret}}", with the text in its ' +
      "setting `user`. The receiver could send it back to the plugin.",
  ]) {
    assert.doesNotMatch(translateMessage(english, host).replace(/`.*?`|".*?"|base64/g, ""), /[a-z]/i);
  }
  const foreign = "Saved as relay.wasm, but not every mount runs it";
  assert.equal(translateMessage(foreign, host), foreign);
});

test("no template of the host is hidden by another, and none loses a value", () => {
  const nesting = [...host, catalogueOf({ "this is nested: {it}": "{+it}" })];
  const hidden = Object.entries(texts).flatMap(([english, chinese]) => {
    // The second of two holes that touch is an optional ending.
    const optional = Array.from(english.matchAll(/\}\{(\w+)\}/g), ([, name]) => name);
    const fill = (text) => text.replace(/\{\+?(\w+)\}/g, (_, name) => (optional.includes(name) ? "" : `<${name}>`));
    const said = translateMessage(`this is nested: ${fill(english)}`, nesting);
    return said.replaceAll(" ", "") === fill(chinese).replaceAll(" ", "") || !english.includes(" ")
      ? []
      : [{ english, said }];
  });
  assert.deepEqual(hidden, []);
});

test("text and catalogues that are made to be slow are not, and nothing is cut", () => {
  const greedy = catalogueOf({
    "{a} {b} {c} {d} {e} {f} and then some more": "{+a}{+b}{+c}{+d}{+e}{+f}",
    "{a}: {b}": "{+a}{+a}{+b}{+b}",
    "{again}": "{+again}{+again}",
    "blown up {a}": "{a}".repeat(50_000),
  });
  const before = process.cpuUsage();
  for (const piece of ["a: ", '\\"', "`", "it has ", "the plugin crashed: ", "x or ", "blown up ", " ("]) {
    const text = `${piece.repeat(200_000)}the end`;
    assert.ok(translateMessage(text, host).endsWith("the end"));
    assert.ok(translateMessage(text, [greedy]).length < 2 * text.length);
  }
  assert.ok(process.cpuUsage(before).user < 5e6);
});
