import { useCallback, useRef } from "preact/hooks";
import type { BotStatus } from "../../api/types";
import { setQuery } from "../../app/route";
import { Differences } from "../../forms/Differences";
import { Editor } from "../../forms/Editor";
import { useFormText } from "../../forms/strings";
import { useDrafts, useEdit, type Revised } from "../../forms/useEdit";
import { PluginWords, useWordsOf } from "../../i18n/words";
import { useResource } from "../../lib/useResource";
import { Badge } from "../../ui/Badge";
import { ConfirmButton } from "../../ui/Confirm";
import { Notice } from "../../ui/Notice";
import { Empty, Pending } from "../../ui/states";
import { Filter } from "../../ui/Toolbar";
import { PERSONA } from "../worlds/api";
import { personaApi, type Prompt } from "./api";
import { PrefixPreview } from "./PrefixPreview";
import { usePersonaText } from "./strings";
import "./persona.css";

const nameOf = ({ mount, key }: Prompt) => `${mount}/${key}`;
const ownerOf = ({ persona, worlds }: BotStatus, prompt: Prompt) =>
  worlds.find(({ id }) => id === prompt.mount) ?? { plugin: persona };
/** A draft is for one plugin's prompt, and not for another's that takes its id. */
function draftKey({ name, persona, worlds }: BotStatus, prompt: Prompt): string {
  const plugin = worlds.find(({ id }) => id === prompt.mount)?.plugin ?? persona;
  return `prompt/${name}/${plugin}/${nameOf(prompt)}`;
}
const revised = ({ overridden, template, revision }: Prompt): Revised => ({ text: overridden ?? template, revision });

/** A World's prompts. The Persona's page has everyone's, since together they make the prefix. */
export function Prompts({ status, mount, query }: { status: BotStatus; mount: string; query: URLSearchParams }) {
  const bot = status.name;
  const m = usePersonaText();
  const form = useFormText();
  const wordsOf = useWordsOf();
  const drafts = useDrafts();
  const all = useResource(useCallback((signal: AbortSignal) => personaApi.prompts(bot, signal), [bot]));
  if (!all.data) return <Pending resource={all} />;
  const prompts = all.data.filter((prompt) => mount === PERSONA || prompt.mount === mount);
  const chosen = prompts.find((prompt) => nameOf(prompt) === query.get("prompt")) ?? prompts[0];
  if (!chosen) return <Empty title={m.noPrompts} />;

  const titleOf = (prompt: Prompt) => {
    const mark = drafts.has(draftKey(status, prompt))
      ? form.unsaved
      : typeof prompt.overridden === "string" && m.edited;
    const title = wordsOf(ownerOf(status, prompt)).label(prompt.title);
    return [prompt.mount !== mount && prompt.mount, title || prompt.key, mark].filter(Boolean).join(" · ");
  };
  return (
    <>
      <Pending resource={all} />
      <div class="toolbar">
        <Filter
          label={m.prompt}
          value={nameOf(chosen)}
          options={prompts.map((prompt) => [nameOf(prompt), titleOf(prompt)])}
          onChange={(prompt) => setQuery({ prompt })}
        />
        <Badge tone={typeof chosen.overridden === "string" ? "info" : "neutral"}>
          {typeof chosen.overridden === "string" ? m.yours : m.plugins}
        </Badge>
      </div>
      <PromptEditor key={draftKey(status, chosen)} status={status} prompt={chosen} />
    </>
  );
}

function PromptEditor({ status, prompt }: { status: BotStatus; prompt: Prompt }) {
  const bot = status.name;
  const m = usePersonaText();
  const words = useWordsOf()(ownerOf(status, prompt));
  const area = useRef<HTMLTextAreaElement>(null);
  const edit = useEdit(draftKey(status, prompt), revised(prompt), async ({ text, revision }) => {
    await personaApi.override(bot, prompt, text, revision);
    return revised((await personaApi.prompts(bot)).find((each) => nameOf(each) === nameOf(prompt)) ?? prompt);
  });
  const declared = prompt.variables.map(({ name }) => name);
  const used = [...edit.text.matchAll(/\{\{\s*([\p{L}\p{N}_.-]+)\s*(?:\|[^{}]*)?\}\}/gu)].map(([, name = ""]) => name);
  const unknown = [...new Set(used)].filter((name) => !declared.includes(name));

  function insert(name: string) {
    const box = area.current;
    if (!box) return;
    box.setRangeText(`{{${name}}}`, box.selectionStart, box.selectionEnd, "end");
    box.focus();
    edit.setText(box.value);
  }
  const reset = () => personaApi.reset(bot, prompt, edit.stored.revision).then(edit.discard);

  return (
    <div class="prompt-editor">
      <div class="stack tight">
        {prompt.description && <p class="muted plain">{words.label(prompt.description)}</p>}
        <Editor label={m.text} edit={edit} area={area}>
          {typeof prompt.overridden === "string" && (
            <ConfirmButton title={m.resetTitle} confirm={m.reset} onConfirm={reset}>
              <p>{m.resetHint}</p>
              <Differences before={edit.text} after={prompt.template} />
            </ConfirmButton>
          )}
        </Editor>
        {unknown.length > 0 && <Notice tone="warn">{m.unknown(unknown.join(", "))}</Notice>}
        {declared.length > 0 && (
          <ul class="bare" aria-label={m.placeholders}>
            {prompt.variables.map(({ name, description }) => (
              <li key={name}>
                <button class="link mono" title={m.insert} onClick={() => insert(name)}>{`{{${name}}}`}</button>{" "}
                <small>{words.label(description)}</small>
              </li>
            ))}
          </ul>
        )}
      </div>
      <PluginWords plugin={status.persona}>
        <PrefixPreview bot={bot} prompt={prompt} text={edit.text} />
      </PluginWords>
    </div>
  );
}
