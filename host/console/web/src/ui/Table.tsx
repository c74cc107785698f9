import type { ComponentChildren } from "preact";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** `number` is set to the right, `text` takes the spare width and wraps, and `actions` hides its title. */
  kind?: "number" | "text" | "actions";
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: readonly Row[];
  rowKey: (row: Row) => string | number;
  /** On a phone each row becomes a block of labelled values. Otherwise the table scrolls sideways. */
  stacked?: boolean;
}

export function Table<Row>({ label, columns, rows, rowKey, stacked }: Props<Row>) {
  return (
    <div class={stacked ? "table stacked" : "table"} tabIndex={0} role="group" aria-label={label}>
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ title, kind }, place) => (
              <th key={place} scope="col" data-kind={kind}>
                <span class={kind === "actions" ? "unseen" : undefined}>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)}>
              {columns.map(({ title, kind, cell }, place) => (
                <td key={place} data-kind={kind} data-title={title}>
                  <div>{cell(row)}</div>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
