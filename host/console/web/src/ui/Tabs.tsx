import { useEffect, useRef } from "preact/hooks";

interface Props {
  label: string;
  current: string;
  tabs: { id: string; title: string; href: string }[];
}

/** The parts of a page. They are links, so each has an address and the Back button works. */
export function Tabs({ label, current, tabs }: Props) {
  const row = useRef<HTMLElement>(null);
  // On a phone the row scrolls.
  useEffect(() => {
    row.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  }, [current]);
  return (
    <nav ref={row} class="tabs" aria-label={label}>
      {tabs.map(({ id, title, href }) => (
        <a key={id} href={href} aria-current={id === current ? "page" : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}
