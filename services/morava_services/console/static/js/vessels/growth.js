// A plaque simulation at one of its times.

import { axis, colour, plot } from "../charts.js";
import { fill } from "../dom.js";
import { figure } from "../format.js";
import { tile } from "../widgets.js";

export function draw({ years, position_mm: x, stenosis_pct, radius_mm, sections }, now, tiles, charts) {
  const peaks = stenosis_pct.map((row) => Math.max(...row));
  const place = x[stenosis_pct[now].indexOf(peaks[now])];
  fill(
    tiles,
    tile("Time", `${years[now].toFixed(1)} years`, "From the first visit"),
    tile("Greatest stenosis", `${peaks[now].toFixed(1)}%`, `Of the area; ${peaks[0].toFixed(1)}% at first`),
    tile("Its place", `${figure(place)} mm`, "From the inlet"),
    tile(
      "Least diameter",
      `${(2 * Math.min(...radius_mm[now])).toFixed(2)} mm`,
      `${(2 * Math.min(...radius_mm[0])).toFixed(2)} mm at first`,
    ),
  );
  const outline = (radii, name, fillcolor, color) => ({
    x: [...x, ...x.toReversed()],
    y: [...radii, ...radii.map((radius) => -radius).reverse()],
    name,
    fillcolor,
    fill: "toself",
    mode: "lines",
    line: { color, width: 1 },
    hoverinfo: "skip",
  });
  const line = (y, name, style, across = x) => ({
    x: across,
    y,
    name,
    mode: "lines",
    line: style,
    hovertemplate: "%{y:.1f}% at %{x:.1f}<extra></extra>",
  });
  const dots = (across, y, name, color) => ({
    ...line(y, name, {}, across),
    mode: "markers",
    marker: { color, size: 7 },
  });
  const measured = sections?.follow_up_pct?.length
    ? [dots(sections.position_mm, sections.follow_up_pct, "The case's follow-up", colour("text"))]
    : [];
  const legend = { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" };
  const stenosis = axis("Stenosis, %", { range: [0, Math.max(peaks.at(-1), ...(measured[0]?.y ?? [])) * 1.15] });
  const along = axis("From the inlet, mm");
  return Promise.all([
    plot(
      charts.lumen,
      [
        outline(radius_mm[0], "New plaque", "#d9ad4c", "#d9ad4c"),
        outline(radius_mm[now], "Lumen", "#7d2a31", "#b0434b"),
      ],
      { legend, xaxis: along, yaxis: axis("Radius, mm") },
    ),
    plot(
      charts.along,
      [
        line(stenosis_pct[0], "First visit", { color: colour("quiet"), dash: "dot" }),
        line(stenosis_pct[now], "Simulated", { color: colour("warn") }),
        ...measured,
      ],
      { legend, xaxis: along, yaxis: stenosis },
    ),
    plot(
      charts.course,
      [line(peaks, "", { color: colour("warn") }, years), dots([years[now]], [peaks[now]], "", colour("text"))],
      { showlegend: false, xaxis: axis("Years"), yaxis: stenosis },
    ),
  ]);
}
