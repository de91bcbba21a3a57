// Requests to the server. A failure is an Error with a message for the user, and a `status`.

export const CONFLICT = 409;
const OFFLINE = "The server does not answer. Run segcli edit again; your strokes are kept here.";

async function request(path, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body && { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(`pictures${path}`, options).catch(() => {
    throw new Error(OFFLINE);
  });
  if (response.ok) return response;
  const { error = response.statusText } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), { status: response.status });
}

export async function json(path, body) {
  return (await request(path, body)).json();
}

/** Null where there is nothing to show. */
export async function bitmap(path, body) {
  const response = await request(path, body);
  return response.status === 204 ? null : createImageBitmap(await response.blob());
}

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
