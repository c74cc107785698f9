import assert from "node:assert/strict";
import { test } from "node:test";
import { browse } from "../support/browser.js";
import { startBot } from "../providers/support/bots.js";
import { startOllama } from "../providers/support/ollama.js";
import { StrictModel } from "../providers/support/strict.js";

test("the console sets Claude's long cache, and says how to widen Ollama's window", async (t) => {
  const tab = await browse(t);
  if (!tab) return;
  const { page, role, open, check } = tab;
  const [model, ollama] = await Promise.all([StrictModel.start(t), startOllama(t, 4096)]);
  const host = await startBot(t, {
    mock: model.provider("anthropic", { model: "claude-sonnet-5-5" }),
    local: { kind: "openai-chat", base_url: `${ollama.url}/v1`, model: "m" },
  });
  const [claude, local, dialog] = [role("article", "mock"), role("article", "local"), page.getByRole("dialog")];
  await open(host, "/providers");

  await role("button", "Edit", claude).click();
  await dialog.getByText("Advanced").click();
  await dialog.getByLabel("Cache lasts").selectOption("60 minutes");
  await check("long-cache");
  await role("button", "Save", dialog).click();
  await claude.getByText("60 minutes").waitFor();
  model.queue.push({ calls: [["echo", { word: "hello" }]] });
  await role("button", "Test", claude).click();
  await claude.getByText(/sent an event, a picture and \d+ of the bot's tools/).waitFor();
  assert.equal(model.requests.at(-1).body.cache_control.ttl, "1h");

  await role("button", "Test", local).click();
  await local.getByRole("alert").getByText("OLLAMA_CONTEXT_LENGTH=64000").waitFor();
  await local.getByRole("alert").getByText("called no tool").waitFor();
  await check("vendors");
});
