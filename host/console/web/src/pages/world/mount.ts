import type { BotStatus, MountRequest, Plugin, World } from "../../api/types";
import type { Resource } from "../../lib/useResource";
import type { Page } from "../worlds/api";

/** What each part of a World's or the Persona's page is made from. */
export interface MountProps {
  bot: BotStatus;
  world: World;
  page: Resource<Page>;
  plugins: Resource<{ plugins: Plugin[] }>;
}

/** The file that serves, or else the one that has taken its place. */
export function pluginOf({ world, plugins }: Pick<MountProps, "world" | "plugins">): Plugin | undefined {
  const files = plugins.data?.plugins.filter(({ id }) => id === world.plugin);
  return files?.find(({ digest }) => digest === world.digest) ?? files?.[0];
}

/** The digest keeps a change of settings from also taking up a file that waits. */
export function servingVersion({ plugin, digest }: World): Pick<MountRequest, "plugin" | "digest"> {
  return { plugin, digest };
}
