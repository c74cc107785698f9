const PATHS = {
  chat: "M4 5h16v11H10l-4 4v-4H4z",
  people:
    "M9 5a3.2 3.2 0 1 0 0 6.4A3.2 3.2 0 0 0 9 5zM3 19c.8-6 11.2-6 12 0M15.5 5.3a3.2 3.2 0 0 1 0 5.8M17.5 14.7c2 .7 3.2 2.1 3.5 4.3",
  world: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM3 12h18M12 3c-5 5-5 13 0 18M12 3c5 5 5 13 0 18",
  persona: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4.5 20c1-7 14-7 15 0",
  memory: "M5 18V6a2 2 0 0 1 2-2h12v12H7a2 2 0 0 0 0 4h12M9 8h6",
  usage: "M4 4v16h16M9 16v-4M13.5 16V7M18 16v-6",
  bot: "M5 8h14v11H5zM12 8V4M9.5 13v1M14.5 13v1M2 12v3M22 12v3",
  provider: "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
  pulse: "M3 12h4l3-7 4 14 3-7h4",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6 6 18",
  check: "M5 12l5 5 9-10",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
  image: "M4 5h16v14H4zM4 16l5-5 4 4 3-2 4 3M15.5 9v.01",
  fork: "M7 4v16M17 4v3c0 5-10 3-10 8",
  clock: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7v5l3 2",
  back: "M14 6l-6 6 6 6",
  down: "M6 10l6 6 6-6",
  menu: "M4 7h16M4 12h16M4 17h16",
  lines: "M5 7h14M5 12h14M5 17h8",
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
