// The layers in use, each fetched once. Those that leave the screen are dropped, so memory does not grow with visits.

import { fetchLayer } from "./layers.js";

export class Library {
  #layers = new Map();

  constructor(box) {
    this.box = box;
  }

  /** Resolves to `{ image, voxels }`, and for a scan also its `texture`. */
  get(url, { scan = false } = {}) {
    if (!this.#layers.has(url)) this.#layers.set(url, this.#load(url, scan));
    return this.#layers.get(url);
  }

  keepOnly(urls) {
    for (const [url, layer] of this.#layers) {
      if (urls.includes(url)) continue;
      this.#layers.delete(url);
      layer.then(({ texture }) => this.box.renderer.release(texture)).catch(() => {});
    }
  }

  /** Loads each pane's scan and labels, or says in the pane why it cannot. */
  async fill(panes) {
    // Browsers make six requests at a time, and the pictures must not queue behind the volumes.
    await Promise.allSettled(panes.map((pane) => pane.element.querySelector("img")?.decode()));
    for (const pane of panes) if (pane.element.isConnected) this.#fill(pane);
  }

  async #fill(pane) {
    const { sequences, labels: labelsUrl } = pane.visit;
    const name = pane.sequence === "t1c" ? "contrast T1" : "FLAIR";
    if (!sequences[pane.sequence]) return pane.say(`This visit has no ${name}.`);
    try {
      const [scan, labels] = await Promise.all([
        this.get(sequences[pane.sequence].url, { scan: true }),
        this.get(labelsUrl),
      ]);
      pane.show(scan, labels.voxels);
      this.box.redraw();
    } catch (error) {
      pane.say(`The scan could not be shown. ${error.message}`);
    }
  }

  async #load(url, scan) {
    try {
      const image = await fetchLayer(url);
      await this.box.start(image);
      return { image, voxels: image.img, texture: scan ? this.box.renderer.upload(image.img) : null };
    } catch (error) {
      this.#layers.delete(url);
      throw error;
    }
  }
}
