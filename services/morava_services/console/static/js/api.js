// Calling the console's API.

class Failure extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** The response, if it is a success. A Blob is sent as it is, and any other body as JSON. */
export async function request(method, path, body, { headers, ...more } = {}) {
  const json = body !== undefined && !(body instanceof Blob);
  const options = { method, body: json ? JSON.stringify(body) : body, ...more };
  let response;
  try {
    response = await fetch(`api/${path}`, {
      ...options,
      headers: { ...(json && { "Content-Type": "application/json" }), ...headers },
    });
  } catch (error) {
    throw error.name === "AbortError" ? error : new Failure(0, "the console cannot be reached");
  }
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("signed-out"));
  const { detail } = await response.json().catch(() => ({}));
  throw new Failure(response.status, detail ?? `the server answered ${response.status}`);
}

export const call = async (...parts) => (await request(...parts)).json();

/** The result of a long call. `onProgress` gets a label, the steps done and the steps in all. */
export async function longCall(path, body, { signal, onProgress }) {
  const reader = (await request("POST", path, body, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  const read = () => reader.read().catch((error) => (signal.aborted ? Promise.reject(error) : { done: true }));
  let rest = "";
  for (let part; !(part = await read()).done;) {
    const lines = part.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines.map((text) => JSON.parse(text))) {
      if ("result" in line) return line.result;
      if (line.detail) throw new Failure(line.status, line.detail);
      if (line.progress) onProgress?.(...line.progress);
    }
  }
  throw new Failure(0, "the connection was lost before the work ended");
}

export const MAX_UPLOAD_MIB = 256;

export function checkSize(file) {
  if (file.size > MAX_UPLOAD_MIB * 2 ** 20) throw new Failure(413, `too large: the limit is ${MAX_UPLOAD_MIB} MiB`);
  return file;
}

export const upload = (path, file, options) => call("POST", path, checkSize(file), options);

/** Saves the answer as a file. A refusal is thrown, where a plain link would save it. */
export async function download(method, path, body) {
  const response = await request(method, path, body);
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").split('"')[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
