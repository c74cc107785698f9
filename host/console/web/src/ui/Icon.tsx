const PATHS = {
  chat: "M4 5h16v11H10l-4 4v-4H4z",
  world: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM3 12h18M12 3c-5 5-5 13 0 18M12 3c5 5 5 13 0 18",
  menu: "M4 7h16M4 12h16M4 17h16",
  info: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 11v5M12 8v.01",
  warning: "M12 4 2.5 20h19zM12 10v4M12 17v.01",
  pause: "M9 6v12M15 6v12",
  play: "M8 5v14l11-7z",
  stop: "M6.5 6.5h11v11h-11z",
  handoff: "M4 12h11M11 8l4 4-4 4M19 5v14",
  send: "M12 19V5M6 11l6-6 6 6",
  tool: "M5 7l5 5-5 5M13 17h6",
  event: "M12 4v10M8 10l4 4 4-4M4 15v4h16v-4",
  thought: "M9 20h6M9 16c0-2-3-3-3-7a6 6 0 0 1 12 0c0 4-3 5-3 7z",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
