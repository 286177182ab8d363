// Researchers' files, which the server holds only while a page needs them.

import { checkSize, request, upload } from "./api.js";

const held = new Set();

/** A copy in memory, since a browser will not send a file again once it has changed on the disk. */
export const snapshot = async (file) => new File([await checkSize(file).arrayBuffer()], file.name);

/** The server's name for the file. It is dropped, with all that was made of it, once `signal` aborts. */
export async function hold(file, signal, renews) {
  const { file: name } = await upload(renews ? `files?renews=${renews}` : "files", file);
  held.add(name);
  if (signal.aborted) release(name);
  signal.throwIfAborted();
  signal.addEventListener("abort", () => release(name));
  return name;
}

// Whatever this fails to drop expires within the hour.
const release = (name) =>
  held.delete(name) && request("DELETE", `files/${name}`, undefined, { keepalive: true }).catch(() => {});

export const releaseAll = () => Promise.all([...held].map(release));

addEventListener("pagehide", releaseAll);
