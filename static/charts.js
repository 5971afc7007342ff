// One look for every Plotly chart. A page that draws one includes "plotly.html" in its head.

const variable = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

export const theme = {
  ...Object.fromEntries(["bg", "panel", "raised", "line", "edge", "text", "muted", "accent", "good", "warn", "bad"].map((name) => [name, variable(name)])),
  // For groups and lesions, apart from the colours that mean a structure.
  series: ["#8fb3ff", "#f2a2c0", "#7fd8be", "#d9c77a", "#b9a0f5", "#f0a884", "#c5ccd8"],
};

export const scoreColor = (score) => variable(`score-${String(score).toLowerCase()}`) || theme.muted;

/** Plotly reads tags in labels, so text that a user typed passes through this first. */
export const plain = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;");

const { fontFamily, fontSize } = getComputedStyle(document.documentElement);
const font = { family: fontFamily, size: Math.round(parseFloat(fontSize) * 0.87), color: theme.muted };
const axis = { gridcolor: theme.line, linecolor: theme.edge, zerolinecolor: theme.edge, automargin: true, ticklabelstandoff: 4, title: { font, standoff: 8 } };
const template = {
  layout: {
    font,
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    colorway: theme.series,
    margin: { l: 48, r: 16, t: 16, b: 36 },
    xaxis: axis,
    yaxis: axis,
    hovermode: "closest",
    hoverlabel: { bgcolor: theme.raised, bordercolor: theme.edge, font: { ...font, color: theme.text }, align: "left" },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
  },
};

/** Draws or redraws a chart, and resolves to its element. */
export function draw(element, traces, layout = {}) {
  return Plotly.react(element, traces, { template, ...layout }, { responsive: true, displayModeBar: false, showTips: false });
}
