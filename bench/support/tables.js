// Prints a section's figures.

/** Three significant digits, but every digit before the point. */
export function digits(number) {
  const precision = Math.abs(number) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return number.toLocaleString("en", precision);
}

function quantity(number, unit) {
  return `${digits(number)} ${unit}`.trim();
}

function ratioText({ gain, cost }) {
  return gain === undefined ? `${digits(cost)}× as much` : `${digits(gain)}× as good`;
}

function goalText(goal, unit) {
  if (goal.limit !== undefined) return `at most ${quantity(goal.limit, unit)}`;
  return goal.gain ? `at least ${digits(goal.gain)}×` : `at most ${digits(goal.cost)}×`;
}

/** The first column is set to the left and the others to the right. A column with only a heading is left out. */
function table(headings, rows) {
  const used = [...headings.keys()].filter((column) => rows.some((row) => row[column]));
  const lines = [headings, ...rows].map((row) => used.map((column) => row[column] ?? ""));
  const widths = used.map((_, column) => Math.max(...lines.map((line) => line[column].length)));
  const pad = (cell, column) => (column === 0 ? cell.padEnd(widths[column]) : cell.padStart(widths[column]));
  return lines.map((line) => line.map(pad).join("   ").trimEnd()).join("\n");
}

/** `series` is a list of objects that have the same keys. */
export function formatSection(name, { about, baseline, figures, series }) {
  const cells = (figure) => [
    figure.work,
    quantity(figure.ours, figure.unit),
    figure.ratio && quantity(figure.baseline, figure.unit),
    figure.ratio && ratioText(figure.ratio),
    figure.goal && goalText(figure.goal, figure.unit),
    figure.goal && (figure.met ? "met" : "MISSED"),
  ];
  const tables = [table(["Work", "Ours", baseline, "Ratio", "Goal", ""], figures.map(cells))];
  if (series) {
    const rows = series.map((point) => Object.values(point).map(digits));
    tables.push(table(Object.keys(series[0]), rows));
  }
  return [`== ${name}: ${about}`, ...tables].join("\n\n");
}
