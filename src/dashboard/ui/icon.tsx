const paths = {
  plus: "M8 3v10M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  search: "M7 12A5 5 0 1 0 7 2a5 5 0 0 0 0 10zM14 14l-3.5-3.5",
  copy: "M6 6h8v8H6zM3.5 10H2V2h8v1.5",
  check: "M3 8.5l3.5 3.5L13 4.5",
  send: "M14 2L7 9M14 2l-4.5 12L7 9 2 6.5z",
  pause: "M5.5 3v10M10.5 3v10",
  play: "M4.5 3v10l8-5z",
  replay: "M2.5 8A5.5 5.5 0 1 0 4.3 3.9L2.5 5.5M2.5 2v3.5H6",
  trash: "M2.5 4.5h11M6 4.5V2.5h4v2M4 4.5l.5 9h7l.5-9",
  filter: "M2 4h12M4.5 8h7M6.5 12h3",
  moon: "M13.5 9.5A6 6 0 1 1 6.5 2.5a5 5 0 0 0 7 7z",
  sun: "M8 11a3 3 0 1 0 0-6 3 3 0 0 0 0 6zM8 1v1M8 14v1M1 8h1M14 8h1M3 3l.8.8M12.2 12.2l.8.8M3 13l.8-.8M12.2 3.8L13 3",
  leave: "M6 2.5H3v11h3M10.5 5l3 3-3 3M13.5 8h-7",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
