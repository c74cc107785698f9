import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { useMessages } from "../i18n";
import { decodeEntities, safeLink } from "./text";
import "./markdown.css";

// Deeper nesting is shown as written, so that no message can overflow the renderer's stack.
const MAX_DEPTH = 24;

/** Builds nodes from the lexer's tokens, so no text is ever parsed as HTML. */
export function Markdown({ text }: { text: string }) {
  const content = useMemo(() => {
    try {
      return nodes(Lexer.lex(text, { gfm: true, breaks: true }), 0);
    } catch {
      return <p class="plain">{text}</p>;
    }
  }, [text]);
  return <div class="markdown">{content}</div>;
}

function nodes(tokens: Token[], depth: number): ComponentChildren {
  // Without extensions the lexer makes only its own kinds of token.
  return tokens.map((token) => (depth > MAX_DEPTH ? token.raw : node(token as MarkedToken, depth + 1)));
}

function node(token: MarkedToken, depth: number): ComponentChildren {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens ? nodes(token.tokens, depth) : decodeEntities(token.text);
    case "escape":
      return token.text;
    case "paragraph":
      return <p>{nodes(token.tokens, depth)}</p>;
    case "heading":
      // Not a real heading: a message must not change the page's outline.
      return <p class="heading">{nodes(token.tokens, depth)}</p>;
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return <token.type>{nodes(token.tokens, depth)}</token.type>;
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <pre class="block">{token.text}</pre>;
    case "br":
    case "hr":
      return <token.type />;
    case "link":
      return <Link href={token.href}>{nodes(token.tokens, depth)}</Link>;
    case "image":
      return <ImageLink token={token} />;
    case "list":
      return token.ordered ? (
        <ol start={token.start === "" ? 1 : token.start}>{nodes(token.items, depth)}</ol>
      ) : (
        <ul>{nodes(token.items, depth)}</ul>
      );
    case "list_item":
      return (
        <li>
          {token.task && (token.checked ? "☑ " : "☐ ")}
          {nodes(token.tokens, depth)}
        </li>
      );
    case "table":
      return table(token, depth);
    case "html":
      return token.block ? <p class="plain">{token.raw.trimEnd()}</p> : token.raw;
  }
}

function table({ header, rows }: Tokens.Table, depth: number) {
  const row = (Cell: "th" | "td", cells: Tokens.TableCell[]) => (
    <tr>
      {cells.map((cell, index) => (
        <Cell key={index} data-align={cell.align}>
          {nodes(cell.tokens, depth)}
        </Cell>
      ))}
    </tr>
  );
  return (
    <table>
      <thead>{row("th", header)}</thead>
      <tbody>{rows.map((cells) => row("td", cells))}</tbody>
    </table>
  );
}

function Link({ href, children }: { href: string; children: ComponentChildren }) {
  const url = safeLink(decodeEntities(href));
  return url ? (
    <a href={url} title={url} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  ) : (
    <>{children}</>
  );
}

/** Loading an image would tell its server that the message was read, and whatever its address carries. */
function ImageLink({ token }: { token: Tokens.Image }) {
  const { image } = useMessages().common;
  return <Link href={token.href}>[{token.text ? `${image}: ${token.text}` : image}]</Link>;
}
