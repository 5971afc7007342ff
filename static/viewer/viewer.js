// The page that compares visits.

import { readJson, toast } from "../lit.js";
import { byId, chosen, connectViewControls, isOn, onChoice, onKeys, onToggle } from "./controls.js";
import { crosshairTool, panTool, windowTool } from "./gestures.js";
import { Library } from "./library.js";
import { Lightbox } from "./lightbox.js";
import { Pane } from "./pane.js";
import { MOST_VISITS, Selection } from "./selection.js";

const ALL_PLANES = ["axial", "coronal", "sagittal", "3d"];
const PANE_ASPECT = 0.75;

const page = readJson("viewer-data");
const box = new Lightbox(page);
const library = new Library(box);
const drawLabels = connectViewControls(box);
const stage = byId("stage");
const fitting = Math.floor(stage.clientWidth / ((stage.clientHeight / 2) * PANE_ASPECT));
const visitWithId = (id) => page.visits.find((visit) => visit.id === Number(id));
const selection = new Selection(
  page.visits,
  visitWithId(page.opened),
  Math.min(Math.max(fitting, 2), MOST_VISITS, page.visits.length),
);
let ruler = null;

function changeUrl(pane) {
  const earlier = selection.before(pane.visit);
  const comparable = (visit) => visit?.registered && (visit.sequences.t1c || pane.sequence !== "t1c");
  if (!isOn("change") || !comparable(earlier) || !comparable(pane.visit)) return null;
  return `${pane.visit.change}&earlier=${earlier.id}&sequence=${pane.sequence}`;
}

function loadExtras() {
  const doseUrl = isOn("dose") ? page.dose.url : null;
  const scans = selection.shown.flatMap(({ sequences }) => Object.values(sequences).map(({ url }) => url));
  library.keepOnly([...scans, ...selection.shown.map(({ labels }) => labels), doseUrl, ...box.panes.map(changeUrl)]);
  for (const pane of box.panes) {
    const wanted = { change: changeUrl(pane), dose: pane.visit.registered ? doseUrl : null };
    for (const [name, url] of Object.entries(wanted)) {
      if (!url) continue;
      library.get(url).then(
        ({ voxels }) => {
          pane[name] = voxels;
          box.redraw();
        },
        (error) => toast(error.message, "error"),
      );
    }
  }
  byId("change-legend").hidden = !isOn("change");
  if (page.dose) byId("dose-legend").hidden = !isOn("dose");
  box.redraw();
}

box.annotate = (painter, pane) => {
  const { grid } = box;
  const showsChange = changeUrl(pane) && pane.change;
  if (showsChange) painter.fill(pane.change, page.changes);
  else drawLabels(painter, pane);
  if (isOn("change")) {
    painter.text(showsChange ? `Change since ${selection.before(pane.visit).date}` : "No change map", 6, 30, "left");
  }
  if (isOn("dose") && pane.dose) {
    painter.isolines(pane.dose, page.dose.lines);
    const gy = pane.dose[grid.offset(box.view.point)] * page.dose.step_gy;
    if (page.dose.step_gy) painter.text(`${gy.toFixed(1)} Gy`, pane.canvas.clientWidth - 6, 12, "right");
  }
  if (isOn("diameters") && pane.sequence === "t1c") {
    for (const { long, short, label } of pane.visit.lesions) {
      painter.ruler(...short.map((end) => grid.fromRas(end)));
      painter.ruler(...long.map((end) => grid.fromRas(end)), label);
    }
  }
  if (ruler) painter.ruler(...ruler, `${grid.distanceMm(...ruler).toFixed(1)} mm`);
};

function layOut() {
  const plane = chosen("plane");
  const columns =
    plane === "all"
      ? ALL_PLANES.map((each) => ({ visit: selection.current, plane: each }))
      : selection.shown.map((visit) => ({ visit, plane }));
  const panes = [];
  stage.replaceChildren(
    ...columns.map(({ visit, plane: columnPlane }) => {
      const column = byId(`column-${visit.id}`).content.firstElementChild.cloneNode(true);
      const head = column.querySelector("button");
      head.ariaPressed = visit === selection.current;
      head.addEventListener("click", () => select(() => selection.open(visit)));
      for (const sequence of ["t1c", visit.sequences.t2 ? "t2" : "flair"]) {
        // Once the reader has moved, the picture of the lesion would show another slice than its neighbours.
        const poster = box.view ? null : visit.sequences[sequence]?.poster;
        panes.push(new Pane({ visit, sequence, plane: columnPlane, poster }));
        column.append(panes.at(-1).element);
      }
      return column;
    }),
  );
  stage.classList.toggle("one-visit", plane === "all");
  box.setPanes(panes);
  // The browser fetches in this order, so the visit being read comes first.
  const isCurrent = (pane) => pane.visit === selection.current;
  library.fill(panes.toSorted((a, b) => isCurrent(b) - isCurrent(a)));
  loadExtras();
}

function select(change) {
  const before = selection.current;
  change();
  for (const chip of byId("visits").children) {
    chip.ariaPressed = selection.shown.includes(visitWithId(chip.value));
    chip.ariaCurrent = visitWithId(chip.value) === selection.current;
  }
  byId("visits").querySelector("[aria-current=true]").scrollIntoView({ inline: "nearest", block: "nearest" });
  layOut();
  if (selection.current === before) return;
  history.replaceState(null, "", `?visit=${selection.current.id}`);
  // The old panel goes at once, so that its buttons can never sign or correct the visit that was left.
  const panel = Object.assign(document.createElement("div"), { className: "loading", textContent: "Loading" });
  byId("reading").replaceChildren(panel);
  htmx.ajax("GET", selection.current.panel, { source: panel, target: panel, swap: "outerHTML" });
}

/** Goes to the slice on which a lesion was measured: the largest, or the one after that under the crosshair. */
function goToLesion({ next }) {
  const { lesions } = selection.current;
  const points = (lesions.length ? lesions.map((lesion) => lesion.center) : [page.center]).map((ras) =>
    box.grid.nearest(box.grid.fromRas(ras)),
  );
  const here = points.findIndex((point) => String(point) === String(box.view.point));
  box.goTo(points[next ? (here + 1) % points.length : 0], { center: true });
}

const rulerTool = () => (pane, from) => {
  ruler = null;
  return (to) => (ruler = [from, to]);
};
const tools = { crosshair: crosshairTool, window: windowTool, pan: panTool, ruler: rulerTool };

onChoice("plane", layOut);
byId("headings").addEventListener("htmx:afterSettle", layOut);
onChoice("tool", (name) => {
  box.tool = name === "crosshair" ? null : tools[name](box);
  ruler = null;
  box.redraw();
});
onToggle("change", loadExtras);
onToggle("dose", loadExtras);
onToggle("diameters", (on) => (on && box.view ? goToLesion({ next: false }) : box.redraw()));
onToggle("show-reading", (on) => (byId("reading").hidden = !on));
byId("lesion").addEventListener("click", () => box.view && goToLesion({ next: true }));
byId("visits").addEventListener("click", ({ target }) => {
  const chip = target.closest("button");
  if (chip) select(() => selection.toggle(visitWithId(chip.value)));
});
onKeys({
  ArrowLeft: () => select(() => selection.step(-1)),
  ArrowRight: () => select(() => selection.step(1)),
});

select(() => {});
