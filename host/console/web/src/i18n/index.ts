import { preference, useStore } from "../lib/store";
import { en, type Messages } from "./en";
import { zh } from "./zh";

export const LANGUAGES = ["en", "zh"] as const;
export type Language = (typeof LANGUAGES)[number];

export const tables: Record<Language, Messages> = { en, zh };
export const language = preference<Language>("language", LANGUAGES, navigator.language.startsWith("zh") ? "zh" : "en");

/** The messages, for code outside components. */
export function t(): Messages {
  return tables[language.get()];
}

export function useMessages(): Messages {
  return tables[useStore(language)];
}

/** Makes the hook that gives a page its own strings. `now` is for code outside components. */
export function translated<T>(en: T, zh: NoInfer<T>): (() => T) & { now: () => T } {
  const own = { en, zh };
  const useText = () => own[useStore(language)];
  return Object.assign(useText, { now: () => own[language.get()] });
}
