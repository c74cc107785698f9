// Stands for the servers from which a platform's files are fetched.

import http from "node:http";
import { listen } from "../../support/peers.js";

export const PICTURE = Buffer.from("\x89PNG\r\n\x1a\n\x00\xff not much of a picture", "latin1");

/** Gives `{ address, requests, offer }`. `offer(bytes)` gives a URL, and takes a promise for a slow download. */
export async function fileHost(test) {
  const [files, requests] = [[], []];
  const server = http.createServer(async ({ url, headers }, response) => {
    requests.push({ url, headers });
    const bytes = await files[parseInt(url.slice(1))];
    response.writeHead(bytes ? 200 : 404, { "content-type": "image/png" }).end(bytes);
  });
  const { address } = await listen(test, server);
  return { address, requests, offer: (bytes) => `http://${address}/${files.push(bytes) - 1}?a=1&b=2` };
}

/** A download of `bytes` lasts until `finish` is called. */
export function slowPicture() {
  let finish;
  const bytes = new Promise((resolve) => (finish = () => resolve(PICTURE)));
  return { bytes, finish };
}
