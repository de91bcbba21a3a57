// Requests to the server. A failure is an Error with a message for the user, and a `status`.

export const CONFLICT = 409;
export const NO_TOKEN = 403; // as after a restart, until any tab has opened the server's new address
export const RETRY_MS = 1500;
const OFFLINE =
  "The server does not answer. Run segcli edit again, and open its address; your strokes are kept.";

async function request(path, body, read) {
  const headers = { "Content-Type": "application/json" };
  const options = body && { method: "POST", headers, body: JSON.stringify(body) };
  const offline = () => Promise.reject(new Error(OFFLINE));
  const response = await fetch(path, options).catch(offline);
  if (response.ok) return response.status === 204 ? null : read(response).catch(offline);
  const { error = response.statusText } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), { status: response.status });
}

export const json = (path, body) => request(path, body, (response) => response.json());

/** Null where there is nothing to show. */
export async function bitmap(path, body) {
  const blob = await request(path, body, (response) => response.blob());
  return blob && createImageBitmap(blob);
}

/** Whether the same request may work later. */
export const isPassing = (error) => !(error.status < 500) || error.status === NO_TOKEN;

export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** Runs `task` one at a time. Calls made while it runs share one more run after it. */
export function coalesced(task) {
  let running = Promise.resolve();
  let waiting = null;
  return () => {
    waiting ??= running.then(() => {
      waiting = null;
      return task();
    });
    running = waiting.catch(() => {});
    return waiting;
  };
}
