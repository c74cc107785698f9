// The host and its plugins speak English. This puts what they say into the reader's language as it is shown.

import { createContext, type ComponentChildren } from "preact";
import { useContext, useEffect, useMemo } from "preact/hooks";
import { json, path } from "../api/http";
import type { Schemas } from "../api/types";
import { changes, coalesce } from "../lib/changes";
import { store, useStore } from "../lib/store";
import { language } from ".";
import { catalogueOf, translateLabel, translateMessage, type Catalogue } from "./catalogue";

interface PluginCatalogue extends Omit<Schemas["PluginTranslations"], "texts"> {
  labels: Catalogue;
  /** Without the labels of one word, which in a message would be a name. */
  messages: Catalogue;
}

interface Place {
  /** Without one, the text is nobody's but the host's. */
  plugin?: string | null;
  digest?: string | null;
}

const CHINESE = /\p{sc=Han}/u;

const host = store<Catalogue[]>([]);
const plugins = store<PluginCatalogue[]>([]);
const Speaker = createContext<Place>({});
let isLoaded = false;

async function loadHost() {
  if (host.get().length === 0) host.set([catalogueOf((await import("./host/zh")).texts)]);
}

function pluginCatalogue({ texts, ...file }: Schemas["PluginTranslations"]): PluginCatalogue {
  const phrases = Object.entries(texts).filter(([english]) => /[ .]/.test(english));
  return { ...file, labels: catalogueOf(texts), messages: catalogueOf(Object.fromEntries(phrases)) };
}

async function loadPlugins() {
  const answer = await json<Schemas["Translations"]>("GET", path`/translations/${language.get()}`);
  plugins.set(answer.plugins.map(pluginCatalogue));
}

const load = coalesce(async () => {
  if (language.get() === "en") return;
  // English serves until the next try.
  isLoaded = (await Promise.allSettled([loadHost(), loadPlugins()])).every(({ status }) => status === "fulfilled");
});

/** Fetches the catalogues once somebody who is signed in needs them. */
export function useCatalogues(signedIn: boolean): void {
  const chosen = useStore(language);
  useEffect(() => {
    if (!signedIn) return undefined;
    load();
    return changes.listen(() => {
      if (!isLoaded) load();
    });
  }, [signedIn, chosen]);
}

/** Within this, labels and messages are looked up in that plugin's translations too. */
export function PluginWords({ plugin, digest, children }: Place & { children: ComponentChildren }) {
  const place = useMemo(() => ({ plugin, digest }), [plugin, digest]);
  useFile(digest);
  return <Speaker.Provider value={place}>{children}</Speaker.Provider>;
}

/** A file that was added or replaced has translations of its own. */
function useFile(digest: Place["digest"]) {
  useEffect(() => {
    if (digest && !plugins.get().some((file) => file.digest === digest)) load();
  }, [digest]);
}

export interface Words {
  /** A plugin's title or description. */
  label: (text: string) => string;
  /** An error, an alarm or a hint, with its causes. */
  message: (text: string) => string;
  /** What the host says about a plugin, such as its grants. No plugin can reword that. */
  host: (text: string) => string;
}

/** For a list in which each row is another plugin's. */
export function useWordsOf(): (place: Place) => Words {
  const [chosen, hosts, files] = [useStore(language), useStore(host), useStore(plugins)];
  const inUse = (catalogues: Catalogue[]) => (chosen === "en" ? [] : catalogues);
  return ({ plugin, digest }) => {
    const named = files.filter(({ id }) => id === plugin);
    const file = named.find((each) => each.digest === digest) ?? named[0];
    const [labels, own] = file ? [[file.labels], [file.messages]] : [[], []];
    // A bundled plugin's errors also turn up in alarms and in the host's problems.
    const bundled = files.flatMap(({ bundled, messages }) => (bundled ? messages : []));
    return {
      label: (text) => translateLabel(text, inUse(labels)),
      // The console's own warnings pass through here too, already in Chinese, and a plugin must not reword them.
      message: (text) => translateMessage(text, inUse([...hosts, ...(CHINESE.test(text) ? [] : own), ...bundled])),
      host: (text) => translateMessage(text, inUse(hosts)),
    };
  };
}

/** For the plugin that is given, or else that of the `PluginWords` around. */
export function useWords(given?: Place): Words {
  const around = useContext(Speaker);
  useFile(given?.plugin ? given.digest : undefined);
  return useWordsOf()(given ?? around);
}
