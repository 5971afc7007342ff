// Fetching from the server, with failures as sentences.

// NiiVue is large, so it loads beside the first layers and not before the first picture.
let niivueLoaded;
const loadNiivue = () =>
  new Promise((resolve, reject) => {
    const src = document.querySelector(".room").dataset.niivue;
    const onerror = () => reject(new Error("The viewer's script could not be loaded."));
    document.head.append(Object.assign(document.createElement("script"), { src, onload: resolve, onerror }));
  });

export async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.redirected || response.status === 401) {
    throw new Error("You have been signed out. Sign in again in another tab, then try again here.");
  }
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const message = body.detail ?? Object.values(body).flat().join(" ");
  throw Object.assign(new Error(message || `The server failed (${response.status}).`), { status: response.status });
}

/** A layer as a NiiVue image: `hdr` is its header and `img` its voxels, one byte each. */
export async function fetchLayer(url) {
  niivueLoaded ??= loadNiivue();
  const response = await request(url);
  const buffer = await new Response(response.body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  await niivueLoaded;
  return niivue.NVImage.loadFromUrl({ url: buffer, name: "layer.nii" });
}
