// Lengthens an imported history with the `sqlite3` program, since an import of ten times the sample takes too long.

import path from "node:path";
import { DATABASE } from "./prepared.js";
import { run } from "./programs.js";

const DAY_MS = 86_400_000;

function sqlite(bench, home, sql) {
  return run(bench.scope, "sqlite3", ["-batch", "-bail", "-init", "/dev/null", path.join(home, DATABASE)], {
    input: sql,
  });
}

async function numbers(bench, home, query) {
  return (await sqlite(bench, home, query)).trim().split("|").map(Number);
}

function moveTime(ms) {
  return { ts: `ts + ${ms}`, body: `json_replace(body, '$.ts', ts + ${ms})` };
}

/** For each table, the expressions that put its rows later by that many days, and its keys by `step` times. */
function later(days, step, { events, rows }) {
  const ms = days * DAY_MS;
  const sums = {
    day: `date(day, '${days} days')`,
    tally: `json_replace(tally, '$.latest', (tally ->> 'latest') + ${ms})`,
  };
  return {
    events: { cursor: `cursor + ${step * events}`, ts: `ts + ${ms}` },
    usage: { id: `id + ${step * rows}`, ...moveTime(ms) },
    usage_days: sums,
    usage_shares: sums,
  };
}

/** Copies of events, usage rows and daily sums follow each other in time, and the last ends where the sample does. */
export async function multiplyHistory(bench, home, times) {
  const extent = `SELECT (max(ts) - min(ts)) / ${DAY_MS} + 2, max(cursor), (SELECT max(id) FROM usage) FROM events`;
  const [days, events, rows] = await numbers(bench, home, extent);
  const statements = [
    "PRAGMA journal_mode = OFF",
    "PRAGMA cache_size = -500000",
    "PRAGMA temp_store = MEMORY",
    "BEGIN",
  ];
  for (const [table, changes] of Object.entries(later((1 - times) * days, 0, { events, rows }))) {
    const assignments = Object.entries(changes).map(([column, value]) => `${column} = ${value}`);
    statements.push(`UPDATE ${table} SET ${assignments}`, `CREATE TEMP TABLE first AS SELECT * FROM ${table}`);
    const columns = (await sqlite(bench, home, `SELECT name FROM pragma_table_info('${table}')`)).trim().split("\n");
    for (let step = 1; step < times; step++) {
      const moved = later(step * days, step, { events, rows })[table];
      statements.push(`INSERT INTO ${table} SELECT ${columns.map((column) => moved[column] ?? column)} FROM first`);
    }
    statements.push("DROP TABLE first");
  }
  statements.push(
    // The copies are not really indexed. Without this mark the host would set about doing it.
    `UPDATE meta SET value = ${times * events} WHERE key = 'indexed'`,
    `UPDATE meta SET value = ${times * rows} WHERE key = 'usage_summed'`,
    "COMMIT",
    "PRAGMA journal_mode = WAL",
  );
  await sqlite(bench, home, `${statements.join(";\n")};`);
}

/** Gives a bot that has never run a past of that many turns, all copies of the one that the home `pattern` has had. */
export async function addPastTurns(bench, home, pattern, turns) {
  const copies = (table) => {
    const id = `turn * (SELECT max(id) FROM pattern.${table}) + id`;
    return `WITH RECURSIVE turns (turn) AS (SELECT 0 UNION ALL SELECT turn + 1 FROM turns LIMIT ${turns})
      INSERT INTO main.${table} (id, ts, body)
      SELECT ${id}, ts, json_replace(body, '$.id', ${id}) FROM turns CROSS JOIN pattern.${table};`;
  };
  const attach = `ATTACH '${path.join(pattern, DATABASE).replaceAll("'", "''")}' AS pattern;`;
  await sqlite(bench, home, [attach, copies("transcript"), copies("tool_log")].join("\n"));
}

export async function countRows(bench, home) {
  const tables = ["events", "usage", "transcript", "tool_log"];
  const counts = await numbers(bench, home, `SELECT ${tables.map((table) => `(SELECT count(*) FROM ${table})`)}`);
  return Object.fromEntries(tables.map((table, column) => [table, counts[column]]));
}
