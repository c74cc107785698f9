import type { Schemas } from "../../api/types";
import { MAIN, timelineHref } from "../../app/conversation";
import { ConversationName } from "../../ui/ConversationLink";
import { useNameOf } from "../conversations/facts";
import type { Report } from "./report";
import { useUsageText } from "./strings";
import { SumsTable } from "./SumsTable";

type Group = Schemas["UsageGroupStat"];

/** Nothing while all was the owner's own use. */
export function ByConversation({ bot, report }: { bot: string; report: Report }) {
  const m = useUsageText();
  const nameOfOne = useNameOf();
  const groups = report.byConversation;
  if (groups.every(({ key }) => key === MAIN)) return null;

  const summed = new Map(Object.entries(m.summed));
  const nameOf = ({ key, label }: Group) => summed.get(key) ?? nameOfOne({ id: key, name: label ?? "" });
  const show = (group: Group) =>
    summed.get(group.key) ?? (
      <a class="conversation-name" href={timelineHref(bot, group.key)}>
        <ConversationName id={group.key} name={nameOf(group)} />
      </a>
    );
  const { byConversation: title } = m;
  return (
    <SumsTable title={title} label={title} file="usage-by-conversation.csv" {...{ report, groups, nameOf, show }} />
  );
}
