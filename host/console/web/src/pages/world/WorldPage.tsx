import type { PageProps } from "../../app/page-props";
import { href } from "../../app/route";
import { useMessages } from "../../i18n";
import { PageHeader } from "../../ui/PageHeader";
import { Empty } from "../../ui/states";
import { PersonaPage } from "../persona/PersonaPage";
import { PERSONA } from "../worlds/api";
import { MountPage } from "./MountPage";
import { useWorldText } from "./strings";

export function WorldPage(props: PageProps) {
  const m = useWorldText();
  const { pages } = useMessages();
  const { bot, query } = props;
  const [id = "", ...rest] = props.rest;
  const world = bot.worlds.find((each) => each.id === id);
  if (id === PERSONA) return <PersonaPage {...props} rest={rest} />;
  if (world) return <MountPage key={id} title={id} bot={bot} world={world} rest={rest} query={query} />;
  return (
    <>
      <PageHeader title={pages.worlds} detail={bot.name} />
      <Empty title={m.notMounted(id)}>
        <a class="button" href={href(bot.name, "worlds")}>
          {m.toWorlds}
        </a>
      </Empty>
    </>
  );
}
