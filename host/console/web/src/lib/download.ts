function download(name: string, type: string, text: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

/** Has the browser save this JSON text as a file. */
export function downloadJson(name: string, text: string): void {
  download(name, "application/json", text);
}

/** A spreadsheet takes text that starts like this for a formula, so an apostrophe goes in front. */
const FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r])/;

function csvCell(value: string | number): string {
  if (typeof value === "number") return String(value);
  return `"${FORMULA.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

export function downloadCsv(name: string, rows: (string | number)[][]): void {
  // Without the mark, Excel does not read it as UTF-8.
  download(name, "text/csv", `\ufeff${rows.map((row) => `${row.map(csvCell).join(",")}\r\n`).join("")}`);
}
