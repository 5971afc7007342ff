// Saving a correction, and keeping watch for others at work on the same visit.

import { toast } from "../lit.js";
import { byId } from "./controls.js";
import { fetchLayer, request } from "./layers.js";

const WATCH_MS = 20_000;

export class Saving {
  busy = false;
  /** Drawing sends nothing to the server, so the next look around tells it that the user is not idle. */
  active = false;

  /** `base` is the version that the mask was made from. The server takes a correction of the current one only. */
  constructor(page, image, mask) {
    Object.assign(this, { page, image, mask, base: page.base });
    addEventListener("beforeunload", (event) => mask.unsavedVoxels && event.preventDefault());
    addEventListener("pagehide", () => {
      navigator.sendBeacon(page.urls.editors, new URLSearchParams({ csrfmiddlewaretoken: this.token }));
    });
    byId("rebase").addEventListener("click", () => this.#attempt(() => this.#rebase()));
    byId("download").addEventListener("click", () => this.#download());
    // A save that fails says so. A look that fails is only tried again, unless there is work that could be lost.
    const watch = () => this.#lookAround().catch((error) => mask.unsavedVoxels && this.#fail(error));
    setInterval(watch, WATCH_MS);
    watch();
  }

  save() {
    if (!this.mask.unsavedVoxels) return;
    this.#attempt(async () => {
      const sent = this.mask.voxels.slice();
      const body = new FormData();
      body.append("based_on", this.base.id);
      body.append("note", byId("note").value);
      body.append("labels", await this.#file(), "labels.nii.gz");
      await this.#lookAround();
      const options = { method: "POST", body, headers: { "X-CSRFToken": this.token } };
      this.base = await (await request(this.page.urls.save, options)).json();
      this.mask.markSaved(sent);
      byId("note").value = "";
      toast(`Saved as version ${this.base.version}`);
      htmx.trigger("#versions", "changed");
    });
  }

  async #attempt(work) {
    if (this.busy) return;
    this.busy = true;
    this.mask.onChange();
    try {
      await work();
      byId("failure").hidden = true;
    } catch (error) {
      if (error.status === 409) await this.#lookAround().catch(() => {});
      this.#fail(error);
    } finally {
      this.busy = false;
      this.mask.onChange();
    }
  }

  #fail(error) {
    byId("failure").hidden = false;
    byId("failure-text").textContent = `${error.message} Your edits are still here, and are not saved.`;
  }

  /** Also renews the CSRF token, which changes if the user has had to sign in again. */
  async #lookAround() {
    const headers = this.active || this.busy ? {} : { "X-Background": "1" };
    this.active = false;
    const { token, others, current } = await (await request(this.page.urls.editors, { headers })).json();
    Object.assign(this, { token, current });
    byId("others").hidden = !others.length;
    byId("others").textContent = `Also open for correction: ${others.join(", ")}. Whoever saves second must merge.`;
    byId("overtaken").hidden = current.version <= this.base.version;
    byId("overtaken-text").textContent = `Version ${current.version} was saved by ${current.author} while you worked.`;
  }

  async #rebase() {
    const { current, image } = this;
    const theirs = await fetchLayer(current.url);
    if (String([theirs.hdr.dims, theirs.hdr.affine]) !== String([image.hdr.dims, image.hdr.affine])) {
      throw new Error("This visit's scan has been replaced, so your edits do not fit it.");
    }
    this.base = current;
    this.mask.rebase(theirs.img);
    byId("overtaken").hidden = true;
    htmx.trigger("#versions", "changed");
    toast(`Your edits now lie on version ${current.version}. Check them, then save.`);
  }

  async #file() {
    const bytes = new Blob([await this.image.saveToUint8Array("labels.nii")]);
    return new Response(bytes.stream().pipeThrough(new CompressionStream("gzip"))).blob();
  }

  async #download() {
    const href = URL.createObjectURL(await this.#file());
    Object.assign(document.createElement("a"), { href, download: `visit-${this.page.visit.id}-labels.nii.gz` }).click();
  }
}
