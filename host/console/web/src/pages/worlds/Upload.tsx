import { useState } from "preact/hooks";
import { ApiError } from "../../api/http";
import { LIMITS } from "../../api/limits";
import type { Plugin } from "../../api/types";
import { FileButton } from "../../forms/FileButton";
import { checkSize, takesFiles } from "../../forms/files";
import { useAction } from "../../lib/useAction";
import { Confirm } from "../../ui/Confirm";
import { Exact } from "../../ui/Exact";
import { Hint } from "../../ui/Hint";
import { HostText } from "../../ui/HostText";
import { ErrorNotice, Notice } from "../../ui/Notice";
import { Loading } from "../../ui/states";
import { toast } from "../../ui/toast";
import { pluginApi } from "./api";
import { justAdded } from "./PluginList";
import { usePluginText } from "./strings";

export function useUpload() {
  const m = usePluginText();
  const action = useAction();
  const [clash, setClash] = useState<{ file: File; reason: string }>();

  async function send(file: File, replace: boolean) {
    const saved = await pluginApi.add(file, replace);
    justAdded.set(saved.digest);
    if (saved.heldBack.length > 0) toast(m.addedButHeld(saved.file), "bad");
    else toast(m.added(saved.file));
  }

  async function add([file, ...others]: File[]) {
    if (!file || others.length > 0) throw new Error(m.oneAtATime);
    checkSize(file, LIMITS.pluginBytes);
    try {
      await send(file, false);
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 409)) throw error;
      setClash({ file, reason: error.message });
    }
  }

  return {
    action,
    clash,
    add: (files: File[]) => action.run(() => add(files)),
    replace: (file: File) => send(file, true),
    settle: () => setClash(undefined),
  };
}

interface Props {
  upload: ReturnType<typeof useUpload>;
  directory: string;
  plugins: Plugin[];
}

export function UploadZone({ upload: { action, clash, add, replace, settle }, directory, plugins }: Props) {
  const m = usePluginText();
  // The host goes by the id inside the file, and its refusal begins with the name of the file that has that id.
  const old = plugins.find(({ file, bundled }) => !bundled && clash?.reason.startsWith(`${file} is `));
  return (
    <>
      <div class="drop-zone stack tight" {...takesFiles(add)}>
        <div class="toolbar">
          <FileButton accept=".wasm" busy={action.busy} onFile={(file) => add([file])}>
            {m.upload}
          </FileButton>
          <span>
            <Hint text={m.dropHint} />
          </span>
        </div>
        <small>
          {m.directoryHint} <code class="copyable">{directory}</code>
        </small>
        {action.busy && <Loading label={m.uploading} />}
      </div>
      <ErrorNotice error={action.error} />
      {clash && (
        <Confirm
          title={m.replaceTitle(old?.file ?? clash.file.name)}
          confirm={m.replace}
          onConfirm={() => replace(clash.file)}
          onClose={settle}
        >
          <p>{old ? m.sameId(clash.file.name, old.id ?? old.file) : <HostText text={clash.reason} />}</p>
          <Notice tone="warn">{m.replaceWarning}</Notice>
          {old && old.mounts.length > 0 && (
            <p>
              {m.upgrades} <Exact text={old.mounts.join(", ")} />
            </p>
          )}
        </Confirm>
      )}
    </>
  );
}
