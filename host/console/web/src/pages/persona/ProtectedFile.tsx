// What the Persona has to say about a file in Memory.

import { useCallback } from "preact/hooks";
import { PluginWords } from "../../i18n/words";
import { useResource } from "../../lib/useResource";
import { HostText } from "../../ui/HostText";
import { Notice } from "../../ui/Notice";
import { PERSONA, worldApi } from "../worlds/api";
import { worldHref } from "../worlds/status";
import { isReadByGuests } from "./api";
import { usePersonaText } from "./strings";

interface Props {
  bot: string;
  path: string;
}

function usePersona(bot: string) {
  return useResource(useCallback((signal: AbortSignal) => worldApi(bot, PERSONA).get(signal), [bot])).data;
}

/** Its red lamps that are labelled with the file's path. */
export function FileLamps({ bot, path }: Props) {
  const m = usePersonaText();
  const persona = usePersona(bot);
  const lamps = persona?.lamps.filter(({ label, state }) => label === path && state === "error") ?? [];
  return (
    <PluginWords plugin={persona?.plugin} digest={persona?.digest}>
      {lamps.map(({ label, hint }, index) => (
        <Notice key={index} tone="warn">
          <HostText text={hint ?? label} /> <a href={worldHref(bot, PERSONA)}>{m.toPersona}</a>
        </Notice>
      ))}
    </PluginWords>
  );
}

/** For a file of `main`. */
export function ReadByGuests({ bot, path }: Props) {
  const m = usePersonaText();
  return isReadByGuests(path, usePersona(bot)) ? <Notice tone="info">{m.readByGuests}</Notice> : null;
}

/** Before the file is deleted. */
export function ProtectedWarning({ bot, path }: Props) {
  const m = usePersonaText();
  return usePersona(bot)?.protected.includes(path) ? <Notice tone="warn">{m.protectedFile}</Notice> : null;
}
