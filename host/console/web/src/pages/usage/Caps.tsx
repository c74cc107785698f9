import { useState } from "preact/hooks";
import { LIMITS } from "../../api/limits";
import type { BotStatus, Schemas } from "../../api/types";
import { money, number, percent } from "../../lib/format";
import { Badge } from "../../ui/Badge";
import { CAPS, CapsDialog } from "./CapsDialog";
import { useUsageText } from "./strings";

const NEARLY_USED = LIMITS.capWarningPercent / 100;

export function Caps({ bot }: { bot: BotStatus }) {
  const m = useUsageText();
  const [editing, setEditing] = useState(false);
  return (
    <section class="card stack tight" aria-label={m.caps}>
      <div class="row caps-head">
        <h2>{m.caps}</h2>
        <span class="grow muted">{bot.caps.length === 0 && m.noCaps}</span>
        <button onClick={() => setEditing(true)}>{m.editCaps}</button>
      </div>
      {bot.caps.length > 0 && (
        <div class="caps">
          {bot.caps.map((cap) => (
            <Cap key={cap.key} cap={cap} />
          ))}
        </div>
      )}
      {editing && (
        <CapsDialog
          bot={bot.name}
          providers={[bot.provider.name, bot.provider.fallback]}
          onClose={() => setEditing(false)}
        />
      )}
    </section>
  );
}

function Cap({ cap }: { cap: Schemas["CapStatus"] }) {
  const { key, unit, used, estimated, needed, limit } = cap;
  const m = useUsageText();
  const name = m.capNames[CAPS[key as keyof typeof CAPS]];
  const word = (amount: number) => (unit === "tokens" ? number(amount) : money(amount, unit));
  const share = limit > 0 ? used / limit : 1;
  const text = m.usedOf(word(used), word(limit));
  const isFull = used + needed > limit;
  return (
    <div class={isFull ? "bad" : share >= NEARLY_USED ? "warn" : "info"}>
      <p class="row">
        <span class="grow">
          {name} {cap.default && <Badge tone="info">{m.byDefault}</Badge>}
        </span>{" "}
        <b>{percent(share)}</b>
      </p>
      <div
        class="gauge"
        role="meter"
        aria-label={name}
        aria-valuenow={Math.min(used, limit)}
        aria-valuemin={0}
        aria-valuemax={limit}
        aria-valuetext={text}
      >
        <div style={{ width: `${Math.min(share, 1) * 100}%` }} />
        {isFull && <div class="needed" />}
      </div>
      <p>
        <small>{text}</small>
      </p>
      {estimated > 0 && <small>{m.estimated(word(estimated))}</small>}
      {isFull && <p>{m.noRoom(word(needed))}</p>}
    </div>
  );
}
