import { useLayoutEffect } from "preact/hooks";
import { useMessages } from "../i18n";
import { useCatalogues } from "../i18n/words";
import { useStore } from "../lib/store";
import { Loading } from "../ui/states";
import { Toasts } from "../ui/toast";
import { session } from "./session";
import { Shell } from "./Shell";
import { SignIn } from "./SignIn";
import { theme } from "./theme";

export function App() {
  const { locale } = useMessages();
  const chosenTheme = useStore(theme);
  const { state, linkError } = useStore(session);
  useCatalogues(state === "in");

  useLayoutEffect(() => {
    document.documentElement.lang = locale;
    document.documentElement.dataset.theme = chosenTheme;
  }, [locale, chosenTheme]);

  if (state === "exchanging") return <Loading />;
  return state === "in" ? (
    <>
      <Shell />
      <Toasts />
    </>
  ) : (
    <SignIn linkError={linkError} />
  );
}
