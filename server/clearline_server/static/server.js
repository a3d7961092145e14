// Asking the server over HTTP, with failures put in words.

export const PATIENCE_MS = 10000;
export const UNREACHABLE = "The server cannot be reached. Check that it is running, then try again.";
export const SILENT = "The server is not answering. Try again in a moment.";

// A header cannot carry every character, and no key holds those.
export const authorization = (key) => (key ? { Authorization: `Bearer ${key.replace(/[^ -\xff]/g, "?")}` } : {});

export const keyProblem = (key) =>
  key ? "That API key is wrong. Check it and try again." : "This server needs an API key. Enter it and try again.";

export async function get(path, key) {
  const impatience = new AbortController();
  setTimeout(() => impatience.abort(), PATIENCE_MS);
  try {
    const response = await fetch(path, { headers: authorization(key), signal: impatience.signal });
    return new Response(await response.blob(), response);
  } catch {
    throw new Error(impatience.signal.aborted ? SILENT : UNREACHABLE);
  }
}
