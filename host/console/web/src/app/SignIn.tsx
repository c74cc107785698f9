import { useEffect, useRef, useState } from "preact/hooks";
import { useMessages } from "../i18n";
import { useAction } from "../lib/useAction";
import { Field } from "../forms/Field";
import { Form } from "../forms/Form";
import { ErrorNotice } from "../ui/Notice";
import { Preferences } from "./Preferences";
import { signIn, tokenIn } from "./session";

export function SignIn({ linkError }: { linkError?: string }) {
  const m = useMessages();
  const [token, setToken] = useState("");
  const action = useAction();
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.focus(), []);

  return (
    <main class="sign-in">
      <Form class="card stack" onSubmit={() => action.run(() => signIn(tokenIn(token)))}>
        <img src="/icon.svg" alt="" width="40" height="40" />
        <h1>{m.signIn.title}</h1>
        <Field label={m.signIn.token} hint={m.signIn.hint}>
          {(control) => (
            <input
              {...control}
              ref={input}
              type="password"
              autocomplete="current-password"
              required
              value={token}
              onInput={(event) => setToken(event.currentTarget.value)}
            />
          )}
        </Field>
        <ErrorNotice error={action.error ?? linkError} />
        <button class="primary" aria-busy={action.busy}>
          {m.signIn.submit}
        </button>
      </Form>
      <Preferences />
    </main>
  );
}
