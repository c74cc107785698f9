import { useState } from "preact/hooks";
import { LIMITS } from "../../api/limits";
import type { World } from "../../api/types";
import { Form } from "../../forms/Form";
import { useFormAction } from "../../forms/labels";
import { shapeOf } from "../../forms/shape";
import { useEdit, type Revised } from "../../forms/useEdit";
import { number } from "../../lib/format";
import { binder, LinesField, SelectField, TextField } from "../../ui/inputs";
import { Section } from "../../ui/Section";
import { worldApi } from "../worlds/api";
import { useLimitText } from "./limit-strings";
import { servingVersion } from "./mount";
import { announceSave, SaveBar } from "./SaveBar";

type MountLimits = World["limits"];
type Figure = Exclude<keyof MountLimits, "mostUrgentTrigger" | (typeof PATHS)[number]>;
/** The fields as typed. A blank one has its default. */
type Draft = Record<keyof MountLimits, string>;

const FIGURES: Record<Figure, { usual: number; min: number; max: number }> = LIMITS.mount;
const KEYS = Object.keys(FIGURES) as Figure[];
const PATHS = ["programReads", "programWrites"] as const;
const TRIGGERS = ["interrupt", "preempt", "flush", "debounce", "piggyback"] as const;

function revised({ limits, revision }: World): Revised {
  const fields = [...KEYS, "mostUrgentTrigger" as const].map((key) => [key, String(limits[key] ?? "")]);
  const paths = PATHS.map((key) => [key, limits[key]?.join("\n") ?? ""]);
  return { text: JSON.stringify(Object.fromEntries([...fields, ...paths])), revision };
}

function pathsOf(text: string): string[] | null {
  const paths = text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  return paths.length > 0 ? paths : null;
}

function limitsOf(draft: Draft): MountLimits {
  const figures = Object.fromEntries(KEYS.map((key) => [key, draft[key] ? Number(draft[key]) : null]));
  return {
    ...(figures as Record<Figure, number | null>),
    mostUrgentTrigger: TRIGGERS.find((trigger) => trigger === draft.mostUrgentTrigger) ?? null,
    programReads: pathsOf(draft.programReads),
    programWrites: pathsOf(draft.programWrites),
  };
}

export function Limits({ bot, world }: { bot: string; world: World }) {
  const m = useLimitText();
  const properties = {
    program_reads: { title: m.labels.programReads },
    program_writes: { title: m.labels.programWrites },
  };
  const action = useFormAction(shapeOf({ properties }));
  // A new number gives the fields a fresh start, with nothing half typed.
  const [attempt, setAttempt] = useState(0);
  const edit = useEdit(`limits/${bot}/${world.id}/${world.plugin}`, revised(world), async ({ text, revision }) => {
    const limits = limitsOf(JSON.parse(text) as Draft);
    const saved = await worldApi(bot, world.id).mount({ ...servingVersion(world), limits, revision });
    announceSave(saved);
    return revised(saved);
  });
  const field = binder(JSON.parse(edit.text) as Draft, (draft) => {
    action.reset();
    edit.setText(JSON.stringify(draft));
  });
  // One that did not start may be held back by these very limits.
  const runsPrograms = world.state === "failed" || world.grants.some(({ id }) => id.startsWith("process:"));
  const labelled = (key: keyof Draft) => ({ label: m.labels[key], hint: m.hints[key], ...field(key) });

  function discard() {
    edit.discard();
    setAttempt(attempt + 1);
  }

  return (
    <Section title={m.title}>
      <Form class="stack tight" onSubmit={() => action.run(edit.save)}>
        <div class="card stack">
          <p class="muted">{m.hint}</p>
          <div key={attempt} class="fields pairs">
            {KEYS.filter((key) => runsPrograms || !key.startsWith("program")).map((key) => {
              const { usual, ...range } = FIGURES[key];
              return <TextField key={key} type="number" placeholder={number(usual)} {...range} {...labelled(key)} />;
            })}
            <SelectField
              options={[
                ["", m.byDefault(LIMITS.defaults.mostUrgentTrigger)],
                ...TRIGGERS.map((id): [string, string] => [id, id]),
              ]}
              {...labelled("mostUrgentTrigger")}
            />
            {runsPrograms && PATHS.map((key) => <LinesField key={key} {...labelled(key)} />)}
          </div>
        </div>
        <SaveBar
          action={action}
          dirty={edit.dirty}
          stale={edit.stale}
          onDiscard={discard}
          onOverwrite={edit.overwrite}
        />
      </Form>
    </Section>
  );
}
