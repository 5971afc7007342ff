// The table of tests, and the agreement between automatic and signed scores.
import { count, element, fillTable, pValue } from "./parts.js";

const SCHEMES = { btrads: "BT-RADS", rano: "RANO" };

function testCells(test, result) {
  if (!result) return ["", "", "–"];
  return [count(result.patients), `${test === "anova" ? "F" : "χ²"} ${result.statistic.toFixed(2)}`, pValue(result.p) + (result.few ? "*" : "")];
}

export function showAssociations(panel, { facts, classes }) {
  const tested = facts.filter((row) => row.true || row.predicted);
  if (!tested.length) return "These tests need clinical facts, and patients in at least two survival classes.";
  const rows = tested.map((row) => [row.label, ...testCells(row.test, row.true), ...testCells(row.test, row.predicted)]);
  fillTable(panel.querySelector("table"), ["Fact", "n", "True class", "p", "n", "Predicted", "p"], rows);
  const sizes = (found) => ["short", "mid", "long"].filter((name) => found[name]).map((name) => `${count(found[name])} ${name}`).join(", ") || "none";
  panel.querySelector(".note").textContent = [
    `True: ${sizes(classes.true)}; the living count only once past the last limit. Predicted: ${sizes(classes.predicted)}.`,
    "ANOVA (F) for numbers and χ² for categories, with no correction for multiple tests.",
    "The facts that a model uses go with its prediction by construction.",
    tested.some((row) => row.true?.few || row.predicted?.few) ? "* Too few patients for p to be reliable." : "",
  ].join(" ");
  return null;
}

function agreementParts(name, { visits, observed, kappa, low, high, scores, counts }) {
  const interval = low === null ? "" : ` (95%: ${low.toFixed(2)} to ${high.toFixed(2)})`;
  const summary = `${name}: ${(100 * observed).toFixed(0)}% of ${count(visits)} agree${kappa === null ? "" : `, κ ${kappa.toFixed(2)}${interval}`}`;
  const rows = scores.map((score, row) => [
    score,
    ...counts[row].map((number, column) => element("td", number ? count(number) : "·", `num ${row === column ? "agreed" : ""}`)),
  ]);
  return [element("h3", summary), fillTable(document.createElement("table"), ["Automatic ↓, signed →", ...scores], rows)];
}

export function showAgreement(panel, data) {
  const parts = Object.entries(SCHEMES).flatMap(([key, name]) => (data[key].visits ? agreementParts(name, data[key]) : []));
  if (!parts.length) return "No follow-up visit has been signed yet.";
  const note = "Agreed baselines are left out. Physicians see the automatic score before they sign, so this is no blinded comparison.";
  panel.querySelector(".result").replaceChildren(...parts, element("p", note, "muted small"));
  return null;
}
