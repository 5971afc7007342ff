// One image on the page: a sequence of a visit in one plane.

export class Pane {
  scan = null;
  labels = null;

  /** `poster` is a picture that stands in until the scan is drawn. */
  constructor({ visit, sequence, plane, poster }) {
    Object.assign(this, { visit, sequence, plane });
    this.element = document.getElementById("pane-template").content.firstElementChild.cloneNode(true);
    this.canvas = this.element.querySelector("canvas");
    const name = visit.sequences[sequence]?.name ?? "";
    Object.assign(this.element.dataset, { visit: visit.id, sequence, plane });
    this.element.querySelector("figcaption").textContent = name;
    this.canvas.ariaLabel = `${name}, ${plane}, ${visit.date}`;
    const image = this.element.querySelector("img");
    if (poster) image.src = poster;
    else image.remove();
  }

  show(scan, labels) {
    Object.assign(this, { scan, labels });
    this.element.querySelector("[role=status]").hidden = true;
  }

  say(text) {
    this.scan = null;
    this.canvas.width = 0;
    this.element.querySelector("img")?.remove();
    const status = this.element.querySelector("[role=status]");
    Object.assign(status, { textContent: text, hidden: false, className: "message" });
  }
}
