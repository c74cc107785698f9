import { useCallback, useEffect, useRef } from "preact/hooks";
import { api } from "../api";
import type { BotSummary, Lamp, World } from "../api/types";
import { useMessages } from "../i18n";
import { PluginWords, useWordsOf } from "../i18n/words";
import { useResource } from "../lib/useResource";
import { PERSONA, worldApi } from "../pages/worlds/api";
import { worldHref } from "../pages/worlds/status";
import { HostText } from "./HostText";
import { Notice } from "./Notice";

export type RedLamp = Lamp & { bot: string; world: string; plugin: string };

async function redLampsOf(bot: string, signal: AbortSignal): Promise<RedLamp[]> {
  const [persona, { worlds }] = await Promise.all([worldApi(bot, PERSONA).get(signal), api.status(bot, signal)]);
  return redLampsIn(bot, [persona, ...worlds]);
}

export function redLampsIn(bot: string, worlds: World[]): RedLamp[] {
  return worlds.flatMap(({ id, plugin, lamps }) =>
    lamps.filter(({ state }) => state === "error").map((lamp) => ({ ...lamp, bot, world: id, plugin })),
  );
}

/** A World or a Persona can run and still be of no use, as with a refused token. Only its lamps tell. */
export function useRedLamps(bots: BotSummary[]) {
  const latest = useRef(bots);
  latest.current = bots;
  const lamps = useResource(
    useCallback(async (signal: AbortSignal) => {
      const awake = latest.current.filter(({ error, asleep }) => !error && !asleep);
      return (await Promise.all(awake.map(({ name }) => redLampsOf(name, signal)))).flat();
    }, []),
    { live: false },
  );
  // Asking wakes a bot, so it follows each new list of bots, and not the change that may have been its falling asleep.
  const retry = useRef(lamps.retry).current;
  useEffect(retry, [retry, bots]);
  return lamps;
}

export function RedLamps({ lamps }: { lamps: RedLamp[] }) {
  const { colon } = useMessages().common;
  const wordsOf = useWordsOf();
  return (
    <>
      {lamps.map(({ bot, world, plugin, label, hint }, index) => (
        <Notice key={index} tone="warn">
          <a href={worldHref(bot, world)}>
            {world} · <bdi>{wordsOf({ plugin }).label(label)}</bdi>
          </a>
          {hint && (
            <PluginWords plugin={plugin}>
              {colon}
              <HostText text={hint} />
            </PluginWords>
          )}
        </Notice>
      ))}
    </>
  );
}
