import { useCallback, useState } from "preact/hooks";
import { InConversation, MAIN, useConversation } from "../../app/conversation";
import { navigate } from "../../app/route";
import { Editor } from "../../forms/Editor";
import { useEdit } from "../../forms/useEdit";
import { bytes } from "../../lib/format";
import { useResource } from "../../lib/useResource";
import { Markdown } from "../../markdown/Markdown";
import { CodeBlock } from "../../ui/Code";
import { Confirm } from "../../ui/Confirm";
import { Icon } from "../../ui/Icon";
import { Notice } from "../../ui/Notice";
import { Empty, Pending } from "../../ui/states";
import { Time } from "../../ui/Time";
import { FileLamps, ProtectedWarning, ReadByGuests } from "../persona/ProtectedFile";
import { EDITABLE_BYTES, NO_FILE, useMemory, type Content, type MemoryFile } from "./api";
import { Forget } from "./Forget";
import { useMemoryText } from "./strings";

interface Props {
  bot: string;
  path: string;
  listed?: MemoryFile;
}

export function FileView(props: Props) {
  const m = useMemoryText();
  const conversation = useConversation();
  return (
    <section class="stack tight" aria-label={props.path}>
      <a class="back row" href={useMemory(props.bot).href()}>
        <Icon name="back" /> {m.allFiles}
      </a>
      <InConversation.Provider value={props.listed?.readOnly ? MAIN : conversation}>
        <Fetched {...props} />
      </InConversation.Provider>
    </section>
  );
}

function Fetched({ bot, path, listed }: Props) {
  const memory = useMemory(bot);
  const View = listed?.readOnly ? Shared : Loaded;
  const content = useResource(
    useCallback((signal: AbortSignal) => memory.read(path, signal), [memory, path]),
    { live: (listed?.size ?? 0) <= EDITABLE_BYTES },
  );
  return (
    <>
      <Pending resource={content} />
      {content.data && <View bot={bot} path={path} listed={listed} content={content.data} />}
    </>
  );
}

/** One of the owner's files, as a guest has it. */
function Shared({ bot, path, content }: Props & { content: Content }) {
  const m = useMemoryText();
  const memory = useMemory(bot);
  const address = memory.address(path);
  return (
    <>
      <div class="card-head">
        <h2 class="grow">{path}</h2>
        <a class="button" href={address} download={path.split("/").at(-1)}>
          {m.download}
        </a>
      </div>
      <Notice tone="info">
        {m.readOnlyHint} <a href={memory.href([], { path })}>{m.editInMain}</a>
      </Notice>
      {content.isImage && <img src={`${address}#${content.revision}`} alt={path} />}
      {content.text !== undefined && <CodeBlock label={m.content} text={content.text} />}
    </>
  );
}

function Loaded({ bot, path, listed, content }: Props & { content: Content }) {
  const m = useMemoryText();
  const routes = useMemory(bot);
  const [reading, setReading] = useState(false);
  // The revision when the operator was asked, so that what the bot writes meanwhile is not deleted unseen.
  const [deleting, setDeleting] = useState<string>();
  const edit = useEdit(
    routes.draftKey(path),
    { text: content.text ?? "", revision: content.revision },
    async (change) => ({
      text: change.text,
      revision: (await routes.write(path, new Blob([change.text]), change.revision)).revision,
    }),
  );
  const exists = edit.stored.revision !== NO_FILE;
  const editable = edit.dirty || (exists && content.text !== undefined);

  async function remove(revision: string) {
    await routes.remove(path, revision);
    edit.discard();
    navigate(routes.href());
  }

  return (
    <>
      <div class="card-head">
        <div class="grow">
          <h2>{path}</h2>
          {listed && (
            <small>
              {bytes(listed.size)} · <Time ms={listed.modified} />
            </small>
          )}
        </div>
        <div class="toolbar">
          {editable && /\.(md|markdown)$/i.test(path) && (
            <button onClick={() => setReading(!reading)}>{reading ? m.edit : m.read}</button>
          )}
          <a class="button" href={routes.href(["history"], { path })}>
            {m.fileHistory}
          </a>
          {exists && (
            <>
              <a class="button" href={routes.address(path)} download={path.split("/").at(-1)}>
                {m.download}
              </a>
              <button class="danger" onClick={() => setDeleting(edit.stored.revision)}>
                {m.delete}
              </button>
              <Forget bot={bot} path={path} />
            </>
          )}
        </div>
      </div>
      {!routes.isGuests && <ReadByGuests bot={bot} path={path} />}
      {!routes.isGuests && <FileLamps bot={bot} path={path} />}
      {content.isImage && <img src={`${routes.address(path)}#${content.revision}`} alt={path} />}
      {editable && reading && (
        <div class="card">
          <Markdown text={edit.text} />
        </div>
      )}
      {editable && !reading && <Editor label={m.content} edit={edit} />}
      {!editable && !exists && <Empty title={m.gone} hint={m.goneHint} />}
      {!editable && exists && !content.isImage && (
        <Empty title={content.isLarge ? m.notEditable(bytes(EDITABLE_BYTES)) : m.notText} />
      )}
      {deleting && (
        <Confirm
          title={m.deleteTitle(path)}
          confirm={m.delete}
          onConfirm={() => remove(deleting)}
          onClose={() => setDeleting(undefined)}
        >
          <p>{m.deleteHint}</p>
          <ProtectedWarning bot={bot} path={path} />
        </Confirm>
      )}
    </>
  );
}
