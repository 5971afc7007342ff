// Small pieces that the cohort page's panels share.

export const months = (days) => days / (365.25 / 12);
export const count = (number) => number.toLocaleString("en-GB");
export const pValue = (p) => (p < 0.001 ? "< 0.001" : p.toFixed(3));

export function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/** The first column names its row, and the others are numbers. A cell is text or a ready element. */
export function fillTable(table, header, rows) {
  const cell = (tag, content, index) => (content instanceof Node ? content : element(tag, content, index ? "num" : ""));
  table.replaceChildren();
  table.createTHead().insertRow().append(...header.map((text, index) => cell("th", text, index)));
  const body = table.createTBody();
  for (const row of rows) body.insertRow().append(...row.map((text, index) => cell(index ? "td" : "th", text, index)));
  return table;
}
