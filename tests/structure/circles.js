// Finds circles among imports, each of which is `{ from, to, name? }`.

function shortestCircle(start, graph) {
  const ways = [[start]];
  const reached = new Set();
  for (const way of ways) {
    for (const next of graph.get(way.at(-1))?.keys() ?? []) {
      if (next === start) return way;
      if (!reached.has(next)) ways.push([...way, next]);
      reached.add(next);
    }
  }
  return undefined;
}

/** The shortest circle through each file that is in one. A circle is a list of steps, each `{ from, to, names }`. */
export function circlesOf(imports) {
  const graph = new Map();
  for (const { from, to, name } of imports.filter(({ from, to }) => from !== to)) {
    if (!graph.has(from)) graph.set(from, new Map());
    const names = graph.get(from).get(to) ?? new Set();
    graph.get(from).set(to, name ? names.add(name) : names);
  }
  const circles = new Map();
  for (const start of [...graph.keys()].sort()) {
    const files = shortestCircle(start, graph);
    const key = files?.toSorted().join();
    if (files && !circles.has(key)) circles.set(key, files);
  }
  return [...circles.values()].map((files) =>
    files.map((from, at) => {
      const to = files[(at + 1) % files.length];
      return { from, to, names: [...graph.get(from).get(to)] };
    }),
  );
}
