// Asking the server, and the shapes of its answers.

/**
 * @typedef {{ id: string, kind: string, label: string | null }} Mention
 * @typedef {Mention & { owner: number | null, authority: number | null, seen: boolean | null }} Row
 * @typedef {{ total: number, offset: number, size: number, rows: Row[] }} Page
 * @typedef {{ name: string, type: string, size: number, value: { text: string, references: string[] } | null,
 *   access: "full" | "first" | "hidden" | null }} Field
 * @typedef {Mention & { position: number[] | null, owners: Mention[], owner: number | null, authority: number | null,
 *   parent: Mention | null, children: Mention[], childCount: number, seenBy: number[], explain: string | null,
 *   components: { name: string, fields: Field[] }[] }} Detail
 * @typedef {{ id: number, name: string | null, user: string | null, pawn: string | null, state: string,
 *   roundTrip: number, loss: number, callsDropped: number, inputs: number, lateInputs: number }} Client
 * @typedef {{ first: number, last: number, tick: number, speed: number, isPaused: boolean }} Playback
 * @typedef {{ tick: number, tickRate: number, entities: number, level: string | null, problems: number,
 *   clients: Client[], playback: Playback | null }} Status
 * @typedef {{ mean: number[], worst: number[] }} Spread
 * @typedef {{ sort: string, component: string, name: string, values: number[] }} Series
 * @typedef {{ tickRate: number[], tickTime: Spread, ownTime: Spread, roundTrip: Spread, loss: Spread,
 *   clients: Record<string, { sent: number[], received: number[] }>, lines: Series[] }} History
 * @typedef {{ kind: "call" | "request" | "desync" | "interruption" | "departure", client: number | null,
 *   entity: string | null, what: string, reason: string, tick: number, times: number }} Problem
 */

/** The server gave no answer but these words. A `status` of 0 means that it could not be reached. */
export class Failure extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {Record<string, string | number>} [query]
 * @param {string} [method]
 * @returns {Promise<ArrayBuffer>}
 */
export async function fetchBytes(path, query = {}, method = "GET") {
  const search = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, String(value)]));
  const [response, body] = await fetch(`api/${path}?${search}`, { method })
    .then(async (response) => /** @type {const} */ ([response, await response.arrayBuffer()]))
    .catch(() => Promise.reject(new Failure(0, "the server cannot be reached")));
  if (!response.ok) throw new Failure(response.status, new TextDecoder().decode(body).trim());
  return body;
}

/**
 * @template T
 * @param {string} path
 * @param {Record<string, string | number>} [query]
 * @returns {Promise<T>}
 */
export async function fetchJson(path, query) {
  return JSON.parse(new TextDecoder().decode(await fetchBytes(path, query)));
}

/**
 * Asks again and again, never twice at once, and shows each answer or failure unless the question has since changed.
 * @template T
 * @param {{ every: () => number, when: () => boolean, ask: () => Promise<T>, show: (answer: T) => void,
 *   fail?: (failure: Failure) => void }} poll `every` is the rest in milliseconds, and `when` whether to repeat.
 * @returns {() => void} To call when the question has changed: it is asked at once.
 */
export function repeat({ every, when, ask, show, fail }) {
  let isStale = false;
  let wake = () => {};
  const once = async () => {
    const wasAsked = isStale;
    isStale = false;
    const counts = () => !isStale && (wasAsked || when());
    try {
      const answer = await ask();
      if (counts()) show(answer);
    } catch (error) {
      if (!(error instanceof Failure)) reportError(error);
      else if (counts()) fail?.(error);
    }
  };
  const loop = async () => {
    for (;;) {
      if (!isStale) {
        await new Promise((resolve) => {
          wake = () => resolve(undefined);
          setTimeout(wake, every());
        });
      }
      if (isStale || when()) await once();
    }
  };
  loop();
  return () => {
    isStale = true;
    wake();
  };
}
