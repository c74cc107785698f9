import type { Schemas } from "../../api/types";
import { useMessages } from "../../i18n";
import { store, useStore } from "../../lib/store";
import { HostText } from "../../ui/HostText";
import { Notice } from "../../ui/Notice";
import { useWorldsText } from "./strings";

/** Of the last unmounting. It outlives the World's card and page, which go as soon as the host drops the World. */
export const lastStop = store<(Schemas["StopReport"] & { bot: string }) | undefined>(undefined);

/** Says what an unmounted World may have left going. */
export function StopReport({ bot }: { bot: string }) {
  const m = useWorldsText();
  const { common } = useMessages();
  const report = useStore(lastStop);
  const open = report?.checks.filter(({ status }) => status !== "ended") ?? [];
  if (report?.bot !== bot || (!report.failure && open.length === 0)) return null;
  return (
    <Notice
      tone="warn"
      title={m.unmountFailure(report.id)}
      action={<button onClick={() => lastStop.set(undefined)}>{common.dismiss}</button>}
    >
      {report.failure && <HostText text={report.failure} />}
      {open.map(({ label, status, detail, manualAction }, index) => (
        <p key={index}>
          {status === "still-live" ? m.stillLive(label) : m.maybeLive(label)} {detail} {manualAction}
        </p>
      ))}
    </Notice>
  );
}
