// Talking to the server. A request outlasts a cut in the network: it waits, and is sent again.

export class Refusal extends Error {}

export class Connection {
  /** "online", "offline", or "gone" once the server no longer knows the key. */
  status = "online";

  constructor(key, onStatus) {
    this.root = `shoots/${key}/`;
    this.onStatus = onStatus;
  }

  address(path, query = {}) {
    return `${this.root}${path}?${new URLSearchParams(query)}`;
  }

  async send(method, path, query, body) {
    for (;;) {
      const response = await fetch(this.address(path, query), { method, body, headers: typeof body === "string" ? { "Content-Type": "application/json" } : {} }).catch(() => null);
      // A proxy answers 502 to 504 for a server that it cannot reach.
      const content = response && response.status < 502 && (await response.blob().catch(() => null));
      this.#become(!content ? "offline" : response.status === 410 ? "gone" : "online");
      if (content && response.ok) return content;
      if (content) throw new Refusal(await content.text());
      await new Promise((resume) => setTimeout(resume, 700));
    }
  }

  async json(...request) {
    return JSON.parse(await (await this.send(...request)).text());
  }

  #become(status) {
    if (status === this.status) return;
    this.status = status;
    this.onStatus();
  }
}
