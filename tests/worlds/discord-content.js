// The part of discord.test.js that is about what messages hold, in both directions.

import assert from "node:assert/strict";
import { OTHER_ROLE, THREAD } from "./support/discord-fake.js";
import { PICTURE } from "./support/file-host.js";

const [group, person] = ["2001", "3001"];
const author = { id: "3002", username: "gardener" };

export async function content(t, discord, bot) {
  const read = (fields, text = fields.text) => (discord.post({ group, person, ...fields }), bot.heard(text));

  await t.test("an embed's fields, components, and what has no known content all leave a trace", async () => {
    const embed = { title: "Alert", url: "https://example.com/7", fields: [{ name: "Disk", value: "full" }] };
    await read({ embeds: [embed] }, 'embed "Alert / Disk: full / https://example.com/7"');

    const section = { type: 9, components: [{ type: 10, content: "Deployed" }], accessory: { type: 2, label: "Undo" } };
    const gallery = { type: 12, items: [{ media: { url: "https://example.com/a.png" } }] };
    const components = [{ type: 17, components: [section, gallery] }];
    await read({ flags: 1 << 15, components }, 'components "Deployed / Undo / https://example.com/a.png"');
    await read({ message_snapshots: [{ message: { embeds: [embed] } }] }, 'forwarding "", embed "Alert');
    await read({ activity: { type: 1 } }, "nothing that can be shown");
    await read({ type: 99, text: "from the future" }, 'notice of the type 99: "from the future"');

    const thinking = discord.post({ group, author, type: 20, flags: 1 << 7, interaction_metadata: { id: "1" } });
    discord.gateway.dispatch("MESSAGE_UPDATE", { ...thinking, flags: 0, content: "a late answer" });
    await bot.heard("a late answer");
    assert.equal((await bot.stored(`message ${thinking.id}`)).length, 1);
  });

  await t.test("a thread's start and a reply to the bot bring the earlier message whole", async () => {
    const content = `${"long ".repeat(100)}ending`;
    const referenced_message = { id: "55", author, content, attachments: [discord.attachment(PICTURE)] };
    const whole = /ending".*\n\[blob .*\] file of the earlier message$/;

    assert.match((await read({ group: THREAD, type: 21, referenced_message }, "starting this thread")).text, whole);
    const aside = await read({ type: 19, referenced_message, text: "nice one" });
    assert.match(aside.text, /…" \(with file "cat.png"\): "nice one"$/);
    assert.match((await read({ type: 19, referenced_message, text: "what is it", mention: true })).text, whole);
    await bot.answered("what is it");
  });

  await t.test("a pin wakes nobody, and does not bring an old edit as news", async () => {
    const edited_timestamp = "2024-03-05T08:30:00.000000+00:00";
    const old = { id: "56", channel_id: `9${person}`, author: { ...author, id: person }, content: "an old question" };
    discord.gateway.dispatch("MESSAGE_UPDATE", { ...old, edited_timestamp, pinned: true });
    const pin = await read(
      { group: undefined, type: 6, message_reference: { message_id: "56" } },
      "pinning message 56",
    );

    const edit = await bot.heard("an old question");
    assert.match(edit.text, /edited, sent 2024-03-05/);
    assert.deepEqual([await bot.delivery(edit.cursor), await bot.delivery(pin.cursor)], ["pending", "pending"]);
  });

  await t.test("roles and channels are named, also in a resumed session", async () => {
    const { text } = await read({ text: `<@&${OTHER_ROLE}> to <#2002>, not <#404>` });

    assert.match(text, /mentioning the role "Gardeners" \(id 5002\), mentioning the channel "offtopic" \(id 2002\): /);
  });

  await t.test("a block of code that is split has its fences in each part", async () => {
    const [before, lines] = [discord.sent.length, Array.from({ length: 250 }, (_, index) => `  line(${index})`)];
    await discord.speak(bot, { group }, `\`\`\`py\n${lines.join("\n")}\n\`\`\``);

    const parts = discord.sent.slice(before).map(({ text }) => /^```py\n([^`]+)\n```$/.exec(text)[1]);
    assert.deepEqual([parts.length, parts.join("\n").split("\n")], [2, lines]);
  });
}
