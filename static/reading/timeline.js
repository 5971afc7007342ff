// The timeline chart: enhancing volume above FLAIR volume above the treatment lanes, on one time axis.
import { draw, plain, scoreColor, theme } from "../charts.js";
import { colors } from "../lit.js";

const DAY = 86_400_000;
const LANE_PX = 23;
const MARGIN = { l: 96, r: 12, t: 26, b: 28 };
const LANE_COLORS = { Surgery: theme.text, Radiotherapy: "#7b68b8", Chemotherapy: "#44679c", Bevacizumab: "#2c7a6d", Steroids: "#6b6f7b" };

const time = (day) => Date.parse(day);
const dayText = (day) => new Date(day).toLocaleDateString("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });
const amount = (value, scale) => (scale === "ml" ? `${value.toFixed(1)} mL` : `${value > 0 ? "+" : ""}${Math.trunc(value.toFixed(4))}%`);

function hoverText(visit) {
  const volume = (name, { ml, percent }) =>
    `${name} ${ml === null ? "unknown" : amount(ml, "ml")}${percent === null ? "" : ` (${amount(percent)} from baseline)`}`;
  const scores = `BT-RADS ${visit.btrads || "not scored"} · RANO ${visit.rano || "not scored"}${visit.overruled ? " (overruled)" : ""}`;
  return [`<b>${dayText(visit.date)}</b>`, scores, volume("Enhancing", visit.enhancing), volume("FLAIR", visit.flair)].join("<br>");
}

/** Percentages of different baselines are not one curve, so the line breaks where the baseline moves. */
function line(visits, structure, scale, yaxis, style) {
  const points = visits.flatMap((visit, place) => {
    const point = [visit.date, visit[structure][scale]];
    return scale === "percent" && place && visit.baseline_id !== visits[place - 1].baseline_id ? [[visit.date, null], point] : [point];
  });
  return { x: points.map(([x]) => x), y: points.map(([, y]) => y), yaxis, mode: "lines", hoverinfo: "skip", ...style };
}

/** Each visit's threshold runs level from the visit before it. */
function thresholds(visits, scale) {
  const [x, y] = [[], []];
  visits.forEach((visit, place) => {
    if (!place) return;
    x.push(visits[place - 1].date, visit.date);
    y.push(visit.threshold[scale], visit.threshold[scale]);
  });
  const showlegend = y.some((value) => value !== null);
  return { name: "RANO progression threshold", x, y, showlegend, mode: "lines", hoverinfo: "skip", line: { color: theme.bad, width: 1.2, dash: "5px,4px" } };
}

function markers(visits, structure, scale, yaxis, style) {
  return {
    x: visits.map((visit) => visit.date),
    y: visits.map((visit) => visit[structure][scale]),
    customdata: visits.map((visit) => visit.id),
    hovertext: visits.map(hoverText),
    hoverinfo: "text",
    mode: "markers",
    cliponaxis: false,
    yaxis,
    ...style,
  };
}

function volumeTraces(visits, scale, roomy) {
  const curve = (structure, yaxis) =>
    line(visits, structure, scale, yaxis, {
      name: structure === "flair" ? "FLAIR" : "Enhancing",
      line: { color: colors[structure], width: 2 },
      ...(scale === "ml" && { fill: "tozeroy", fillcolor: `${colors[structure]}12` }),
    });
  const scores = {
    mode: "markers+text",
    text: visits.map((visit) => visit.btrads || "–"),
    textposition: roomy ? "middle center" : "top center",
    textfont: { color: roomy ? theme.bg : theme.text, size: roomy ? 11 : 9, weight: 700 },
    marker: { size: roomy ? 23 : 9, color: visits.map((visit) => scoreColor(visit.btrads)), line: { color: theme.panel, width: 2 } },
  };
  return [
    curve("enhancing", "y"),
    curve("flair", "y2"),
    thresholds(visits, scale),
    markers(visits, "enhancing", scale, "y", { ...scores, showlegend: false }),
    markers(visits, "flair", scale, "y2", { marker: { size: 8, color: colors.flair, line: { color: theme.panel, width: 1.5 } }, showlegend: false }),
  ];
}

/** The selected visit's baseline and nadir, each as a level line from the visit that set it. */
function references(visits, selected, scale) {
  const find = (id) => visits.find((visit) => visit.id === id);
  const [baseline, nadir] = [find(selected?.baseline_id), find(selected?.nadir_id)];
  const named = baseline === nadir ? [["Baseline and nadir", baseline, "dot"]] : [["Baseline", baseline, "dot"], ["Nadir", nadir, "dashdot"]];
  return named
    .filter(([, visit]) => visit && visit !== selected && visit.enhancing[scale] !== null)
    .map(([name, visit, dash]) => ({
      name: `${name} ${amount(visit.enhancing.ml, "ml")}`,
      x: [visit.date, selected.date],
      y: [visit.enhancing[scale], visit.enhancing[scale]],
      mode: "lines",
      hoverinfo: "skip",
      legendrank: 2000,
      line: { color: dash === "dot" ? theme.muted : theme.good, width: 1.2, dash },
    }));
}

function laneTraces(spans, lastTime, pixelsPerMs) {
  const dates = (span) => dayText(span.start) + (span.end ? ` to ${dayText(span.end)}` : span.ongoing ? ", no end recorded" : "");
  const common = (some) => ({
    y: some.map((span) => span.lane),
    yaxis: "y3",
    hovertext: some.map((span) => `<b>${plain(span.label)}</b><br>${dates(span)}`),
    hoverinfo: "text",
    showlegend: false,
  });
  const lasts = (span) => span.ongoing || (span.end && span.end !== span.start);
  const [bars, days] = [spans.filter(lasts), spans.filter((span) => !lasts(span))];
  const length = (span) => (span.end ? time(span.end) : lastTime) - time(span.start);
  // A bar too short for the whole label may still have room for the dose at its end.
  const label = (span) => [span.label, span.label.match(/[\d.]+ (mg|Gy)/)?.[0] ?? "", ""].find((text) => text.length * 5.6 + 6 < length(span) * pixelsPerMs) ?? "";
  const color = (span) => LANE_COLORS[span.lane] ?? theme.edge;
  return [
    {
      ...common(bars),
      type: "bar",
      orientation: "h",
      base: bars.map((span) => span.start),
      x: bars.map(length),
      text: bars.map((span) => plain(label(span))),
      textposition: "inside",
      insidetextanchor: "start",
      textangle: 0,
      constraintext: "none",
      textfont: { color: "#fff", size: 10 },
      width: 0.8,
      marker: { color: bars.map(color), cornerradius: 3, line: { color: theme.panel, width: 1 } },
    },
    { ...common(days), x: days.map((span) => span.start), mode: "markers", marker: { symbol: "diamond", size: 10, color: days.map(color) } },
  ];
}

function guides(spans, selected) {
  const across = { yref: "paper", y0: 0, y1: 1, layer: "below" };
  const upright = (day, style) => ({ ...across, type: "line", x0: day, x1: day, line: style });
  return [
    ...spans.filter((span) => span.lane === "Surgery").map((span) => upright(span.start, { color: theme.edge, width: 1, dash: "dot" })),
    ...spans
      .filter((span) => span.lane === "Radiotherapy" && span.end)
      .map((span) => ({ ...across, type: "rect", x0: span.start, x1: span.end, fillcolor: `${LANE_COLORS.Radiotherapy}1c`, line: { width: 0 } })),
    ...(selected ? [upright(selected.date, { color: `${theme.accent}1f`, width: 28 })] : []),
  ];
}

/** From zero, with room above the highest point for its score. A tiny volume must not fill the plot. */
function valueAxis(values, scale, title, domain) {
  const known = values.filter((value) => value !== null);
  const [low, high] = [Math.min(0, ...known), Math.max(scale === "ml" ? 2 : 20, ...known)];
  const room = (high - low) * 0.09;
  return { domain, range: [low - room, high + room], title: { text: `${title}, ${scale === "ml" ? "mL" : "%"}`, standoff: 18 }, fixedrange: true, nticks: title === "FLAIR" ? 5 : 6, automargin: false };
}

export async function drawTimeline(element, { visits, treatment }, { scale, selectedId, onOpen }) {
  const selected = visits.find((visit) => visit.id === selectedId);
  const lanes = [...new Set(treatment.map((span) => span.lane))];
  const times = [...visits.map((visit) => visit.date), ...treatment.flatMap((span) => [span.start, span.end ?? span.start])].map(time);
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const room = Math.max((last - first) * 0.04, 10 * DAY);
  const laneShare = lanes.length ? (lanes.length * LANE_PX + 6) / (element.clientHeight - MARGIN.t - MARGIN.b) : 0;
  const split = laneShare + (1 - laneShare) * 0.34;
  const values = (...names) => names.flatMap((name) => visits.map((visit) => visit[name][scale]));
  const roomy = element.clientWidth / visits.length > 34;
  const pixelsPerMs = (element.clientWidth - MARGIN.l - MARGIN.r) / (last - first + 2 * room);
  const undefinedPercent = scale === "percent" && selected?.enhancing.percent === null;
  await draw(element, [...references(visits, selected, scale), ...volumeTraces(visits, scale, roomy), ...laneTraces(treatment, last + room, pixelsPerMs)], {
    margin: MARGIN,
    barmode: "overlay",
    uirevision: "keep the zoom",
    legend: { itemclick: false, itemdoubleclick: false },
    xaxis: { type: "date", range: [first - room, last + room].map((moment) => new Date(moment).toISOString()), anchor: "free", position: 0, showgrid: false },
    yaxis: valueAxis(values("enhancing", "threshold"), scale, "Enhancing", [split + 0.03, 1]),
    yaxis2: valueAxis(values("flair"), scale, "FLAIR", [laneShare + 0.02, split]),
    yaxis3: { type: "category", domain: [0, laneShare || 0.01], categoryarray: lanes, range: [lanes.length - 0.4, -0.5], visible: lanes.length > 0, dtick: 1, fixedrange: true, ticksuffix: " " },
    shapes: guides(treatment, selected),
    annotations: undefinedPercent ? [{ text: "No percentage for this visit: it has no baseline with enhancement", xref: "paper", yref: "paper", x: 0.5, y: 0.97, showarrow: false }] : [],
  });
  element.removeAllListeners("plotly_click");
  element.on("plotly_click", ({ points }) => {
    const visit = visits.find(({ id }) => id === points[0].customdata);
    if (visit) onOpen(visit);
  });
}
