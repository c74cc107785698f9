import { useState } from "preact/hooks";
import { ApiError } from "../../api/http";
import { LIMITS } from "../../api/limits";
import { navigate } from "../../app/route";
import { Field } from "../../forms/Field";
import { FileButton } from "../../forms/FileButton";
import { checkSize } from "../../forms/files";
import { bytes } from "../../lib/format";
import { useAction } from "../../lib/useAction";
import { Dialog } from "../../ui/Dialog";
import { NO_FILE, useMemory } from "./api";
import { useMemoryText } from "./strings";

export function NewFile({ bot, onClose }: { bot: string; onClose: () => void }) {
  const m = useMemoryText();
  const memory = useMemory(bot);
  const action = useAction();
  const [typed, setTyped] = useState("");
  const [upload, setUpload] = useState<File>();

  async function create() {
    const path = typed.trim();
    if (upload) checkSize(upload, LIMITS.memoryFileBytes);
    try {
      await memory.write(path, upload ?? new Blob(), NO_FILE);
    } catch (error) {
      throw error instanceof ApiError && error.status === 409 ? new Error(m.taken(path)) : error;
    }
    onClose();
    navigate(memory.href([], { path }));
  }
  function choose(file: File) {
    setUpload(file);
    if (!typed || typed.endsWith("/")) setTyped(typed + file.name);
  }

  return (
    <Dialog title={m.newFile} confirm={m.create} action={action} onConfirm={create} onClose={onClose}>
      <Field label={m.path} hint={m.pathHint} required>
        {(control) => (
          <input
            {...control}
            type="text"
            autocomplete="off"
            autocapitalize="off"
            spellcheck={false}
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
        )}
      </Field>
      <div class="toolbar">
        <FileButton onFile={choose}>{m.upload}</FileButton>
        <small>{upload ? `${upload.name} · ${bytes(upload.size)}` : m.startsEmpty}</small>
      </div>
    </Dialog>
  );
}
