// All that the reader has chosen is in the address, so that a reload keeps it and a link can share it.

export interface PageAddress {
  /** Without it, the newest run is shown. */
  run?: string;
  /** One of the run's views, or `start` for the form that starts a run. */
  view?: string;
  agent?: string;
  finding?: string;
}

export function readAddress(): PageAddress & { token?: string } {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

export function linkTo({ run, view, agent, finding }: PageAddress): string {
  const given = Object.entries({ run, view, agent, finding }).filter((part): part is [string, string] =>
    Boolean(part[1]),
  );
  return `#${new URLSearchParams(given)}`;
}

/** Changes parts of the address, without a step in the browser's history. It drops a token. */
export function remember(change: PageAddress): void {
  history.replaceState(null, "", linkTo({ ...readAddress(), ...change }));
}
