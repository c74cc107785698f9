// Served to every panel as `insula.js`: its way to its own World.
(() => {
  const base = new URL("./", document.currentScript.src);
  window.insula = {
    theme: new URLSearchParams(location.search).get("theme") ?? "light",

    /** Resolves with JSON if the World answers with that, and otherwise with a Blob. */
    async invoke(method, parameters = {}) {
      const url = new URL(`insula/invoke/${encodeURIComponent(method)}`, base);
      const response = await fetch(url, { method: "POST", body: JSON.stringify(parameters) });
      if (!response.ok) throw new Error((await response.json()).detail);
      return response.headers.get("content-type")?.includes("json") ? response.json() : response.blob();
    },

    /** Opens the World's push stream, as a WebSocket. */
    stream: () => new WebSocket(new URL("insula/stream", base).href.replace(/^http/, "ws")),
  };
})();
