// Whether a World's tools are offered in guests' conversations.

import type { Grant } from "../../api/types";
import { SelectField } from "../../ui/inputs";
import { Notice } from "../../ui/Notice";
import { useGuestText } from "./guest-strings";

/** To all guests, to none, or as the plugin has it. */
export type Guests = boolean | null;

const REACHES = ["folder", "process", "secret"] as const;

interface Props {
  value: Guests;
  keepsRooms: boolean;
  grants: Grant[];
}

/** What of the operator's a guest could get at through the tools. */
export function exposed({ value, keepsRooms, grants }: Props) {
  const granted = REACHES.filter((kind) => grants.some(({ id }) => id.startsWith(`${kind}:`)));
  if (value !== null) return value ? granted : [];
  // The secret of a World that keeps guests to their rooms is how it reaches those rooms.
  return keepsRooms ? granted.filter((kind) => kind !== "secret") : [];
}

export function GuestWarning(props: Props) {
  const m = useGuestText();
  const kinds = exposed(props);
  if (kinds.length === 0) return null;
  return (
    <Notice tone="bad" title={m.warning}>
      {[...kinds.map((kind) => m.reaches[kind]), m.advice].join("\n")}
    </Notice>
  );
}

export function GuestAccess({ onChange, ...props }: Props & { onChange: (value: Guests) => void }) {
  const m = useGuestText();
  const { value, keepsRooms } = props;
  const usual = keepsRooms ? "own" : "none";
  const chosen = value === null ? "" : value ? "all" : "none";
  return (
    <div class="stack tight">
      <SelectField
        label={m.label}
        hint={m.meanings[chosen || usual]}
        value={chosen}
        options={[
          ["", m.byDefault(m.choices[usual])],
          ["all", m.choices.all],
          ["none", m.choices.none],
        ]}
        onChange={(next) => onChange(next ? next === "all" : null)}
      />
      <GuestWarning {...props} />
    </div>
  );
}
