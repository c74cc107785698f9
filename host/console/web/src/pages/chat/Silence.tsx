import { useEffect, useState } from "preact/hooks";
import type { PageProps } from "../../app/page-props";
import { duration } from "../../lib/format";
import { Cures } from "../../ui/Troubles";
import { useChatText } from "./strings";

/** Most models have begun by then. The host's own alarm comes much later, since some have not. */
const WORTH_TELLING_S = 8;

/** How long this page has waited for a word from the model. Render it only while the model is being asked. */
export function Silence({ bot, stream }: Pick<PageProps, "bot" | "stream">) {
  const m = useChatText();
  const [seconds, setSeconds] = useState(0);

  useEffect(() => {
    const timer = setInterval(() => setSeconds((old) => old + 1), 1000);
    const unlisten = stream.listen((message) => message.type === "changed" || "fork" in message || setSeconds(0));
    return () => {
      clearInterval(timer);
      unlisten();
    };
  }, [stream]);

  if (seconds < WORTH_TELLING_S) return null;
  return (
    <p class="divider">
      <span>
        {m.silence(bot.standIn?.provider ?? bot.provider.name, duration(seconds * 1000))}{" "}
        <Cures bot={bot.name} cure="provider" />
      </span>
    </p>
  );
}
