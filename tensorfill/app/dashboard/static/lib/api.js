// Calls to the server. A refusal becomes a Problem, which carries the server's own explanation.

export class Problem extends Error {
  constructor({ status = 0, detail, field } = {}) {
    super(detail ?? (status ? `The server answered with status ${status}.` : "The server is not answering."));
    Object.assign(this, { status, field });
  }

  /** Whether the same request may well work in a moment. */
  get isPassing() {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

/** A list becomes a repeated parameter, and null is left out. */
export function url(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, one]));
  const text = String(new URLSearchParams(pairs)).replaceAll("%2C", ",").replaceAll("%3A", ":");
  return text ? `${path}?${text}` : path;
}

export async function request(address, options) {
  const response = await fetch(address, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Problem();
  });
  if (response.ok) return response;
  throw refusal(response.status, await response.json().catch(() => ({})));
}

function refusal(status, body) {
  if (status !== 401) return new Problem({ ...body, status });
  location.reload(); // the server then asks for the token
  return new Problem({ status, detail: "You are no longer signed in." });
}

export async function get(path, query, signal) {
  return (await request(url(path, query), { signal })).json();
}

export async function post(path, body, { signal, key } = {}) {
  const headers = { "Content-Type": "application/json", ...(key && { "Idempotency-Key": key }) };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body), signal })).json();
}

/** Gives a function that submits a job. The same body again, as after a lost reply, gives the same job. */
export function submitter() {
  const keys = new Map();
  return (body) => {
    const text = JSON.stringify(body);
    if (!keys.has(text)) keys.set(text, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    return post("/v1/jobs", body, { key: keys.get(text) });
  };
}

/** For a promise's `catch`, where it is no fault that something has been deleted. */
export function unlessGone(error) {
  if (error.status !== 404) throw error;
}

export function remove(path) {
  return request(path, { method: "DELETE", keepalive: true });
}

/** Sends a file. Unlike fetch, XMLHttpRequest tells how much has gone. */
export async function upload(address, file, onShare, signal) {
  await checkReadable(file);
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const call = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    call.upload.onprogress = (event) => onShare(event.loaded / event.total);
    call.onabort = () => reject(signal.reason);
    call.onerror = () => checkReadable(file).then(() => reject(new Problem()), reject);
    call.onload = () => (call.status < 300 ? resolve(call.response) : reject(refusal(call.status, call.response)));
    signal.addEventListener("abort", () => call.abort());
    call.open("POST", address);
    call.setRequestHeader("Content-Type", "application/octet-stream");
    call.send(file);
  });
}

/** A browser will not read a folder, nor a file that has changed. Sending one fails just as a lost connection does. */
async function checkReadable(file) {
  const reader = file.stream().getReader();
  await reader.read().catch(() => {
    const detail = "It is a folder, or it has changed on disk since it was chosen.";
    throw new Problem({ status: 400, field: "file", detail });
  });
  reader.cancel();
}
