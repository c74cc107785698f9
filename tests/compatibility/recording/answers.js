// Asks a host about all that its home holds. Each route is bounded, so that what a later start adds is left out.

const pick = (object, keys) => Object.fromEntries(keys.split(" ").map((key) => [key, object[key]]));
const without = (object, keys) => Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));

/** Gives the parts of the answers that depend only on what is stored, by route. */
export async function answersOf(host) {
  const answers = {};
  const keep = async (route, part = (whole) => whole) => (answers[route] = part(await host.answer(route)));
  const each = (member, part) => (whole) => ({ [member]: whole[member].map(part) });
  const upToNow = async (route) => {
    const [rows] = Object.values(await host.answer(`${route}?limit=1000`));
    return keep(`${route}?limit=1000&before=${(rows.at(-1)?.id ?? 0) + 1}`);
  };

  await keep("/secrets");
  await keep(
    "/providers",
    each("providers", (provider) => pick(provider, "name kind model settings")),
  );
  await keep("/logs?area=plugins&text=witness+stops&limit=1&after=0");
  const { bots } = await keep(
    "/bots",
    each("bots", (bot) => pick(bot, "name paused persona worlds")),
  );
  for (const { name } of bots) {
    const bot = `/bots/${name}`;
    const last = (await host.events({}, name)).at(-1)?.cursor ?? 0;
    // A start passes over the internal events that were waiting, and only a paused bot leaves the others as they are.
    const mayMove = (event) => event.delivery === "pending" && (name !== "main" || event.origin === "internal");
    const stable = (event) => (mayMove(event) ? without(event, ["delivery"]) : event);
    // The zone of a bot that names none is the system's.
    const zoned = (event) => (name === "writer" ? without(stable(event), ["ts"]) : stable(event));
    await keep(`${bot}/events?limit=1000&toCursor=${last}`, each("events", zoned));
    for (const rows of ["transcript", "tool-log", "usage/attempts"]) await upToNow(`${bot}/${rows}`);
  }
  await keepMain(host, keep, each);
  return answers;
}

async function keepMain(host, keep, each) {
  const main = "/bots/main";
  await keep(main, ({ worlds, provider, caps, ...status }) => ({
    ...pick(status, "timezone persona paused"),
    provider: pick(provider, "name fallback"),
    caps: caps.map((cap) => pick(cap, "key limit unit")),
    worlds: worlds.map((world) => pick(world, "id plugin state visible toolPrefix secretsSet")),
  }));
  await keep(`${main}/settings`);
  await keep(`${main}/worlds/witness`, ({ grants, tools, ...world }) => ({
    ...pick(world, "version digest config limits revoked defaultPolicy canRollBack update"),
    grants: grants.map((grant) => pick(grant, "id")),
    tools: tools.map((tool) => pick(tool, "name policy")),
  }));
  const { attempts } = await host.answer(`${main}/usage/attempts?limit=1000`);
  await keep(`${main}/requests/${attempts.findLast(({ request }) => request).request}`, (request) =>
    pick(request, "id system records tools"),
  );
  for (const query of ["bucket=day", "bucket=hour&currency=USD", "bucket=month&currency=USD&basis=equivalent"]) {
    await keep(`${main}/usage?${query}`);
  }
  for (const keyword of ["LIGHTHOUSE", "灯塔", "Archived 12", "parcel"]) {
    await keep(
      `${main}/events/grep?${new URLSearchParams({ keyword })}`,
      each("hits", (hit) => pick(hit, "hitCursor")),
    );
  }
  for (const { handle } of (await host.events()).flatMap(({ blobs = [] }) => blobs)) {
    await keep(`${main}/attachments/${handle}`);
  }
  const { files } = await keep(
    `${main}/memory`,
    each("files", (file) => pick(file, "path size")),
  );
  for (const { path } of files) await keep(`${main}/memory/file?${new URLSearchParams({ path })}`);
  for (const { id, changes } of (await keep(`${main}/memory/history`)).versions) {
    for (const { path } of changes.filter(({ kind }) => kind !== "deleted")) {
      await keep(`${main}/memory/file?${new URLSearchParams({ path, version: id })}`);
    }
  }
}
