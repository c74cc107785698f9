import { useState } from "preact/hooks";
import { path, send } from "../api/http";
import { LIMITS } from "../api/limits";
import type { Schemas } from "../api/types";
import { Form } from "../forms/Form";
import { Whose } from "../ui/ConversationLink";
import { ErrorNotice } from "../ui/Notice";
import { useInboxText } from "./strings";
import { TimeLeft } from "./TimeLeft";
import { useAnswer, type CardProps } from "./useAnswer";

export function QuestionCard({ question, ...card }: CardProps & { question: Schemas["Question"] }) {
  const m = useInboxText();
  const { give, settled, busy } = useAnswer(card);
  const [text, setText] = useState("");
  // The host counts code points. `maxLength` would count UTF-16 units, and cut a pasted answer without a word.
  const length = Array.from(text.trim()).length;
  const isTooLong = length > LIMITS.answerChars;
  const answer = (given?: string) =>
    give(() => send("POST", path`/bots/${card.bot}/questions/${question.id}`, { body: { text: given } }));

  return (
    <article class="card stack tight" aria-label={m.asks(question.mount)}>
      <Whose bot={card.bot} id={question.conversation} />
      <div>
        <p class="caption">{m.asks(question.mount)}</p>
        <p class="plain">{question.text}</p>
      </div>
      {question.options.length > 0 && (
        <div class="suggestions" role="group" aria-label={m.suggestions} aria-busy={busy}>
          {question.options.map((option, index) => (
            <button key={index} disabled={!settled} onClick={() => answer(option)}>
              {option}
            </button>
          ))}
        </div>
      )}
      <Form class="free-answer" onSubmit={() => answer(text)}>
        <textarea
          rows={1}
          aria-label={m.yourAnswer}
          aria-invalid={isTooLong}
          placeholder={m.yourAnswer}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <button class="primary" disabled={length === 0 || isTooLong} aria-busy={busy}>
          {m.answer}
        </button>
        <button type="button" disabled={!settled} onClick={() => answer()}>
          {m.skip}
        </button>
      </Form>
      <ErrorNotice error={isTooLong ? m.tooLong(length, LIMITS.answerChars) : undefined} />
      <TimeLeft until={question.expires} words={question.waiting ? m.waitsFor : m.openFor} />
    </article>
  );
}
