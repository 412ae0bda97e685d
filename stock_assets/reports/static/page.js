// Draws a page's figures. In a file, which has no server, it also sorts and pages the tables.
"use strict";

function drawFigures() {
  const isNarrow = innerWidth < 600;
  for (const place of document.querySelectorAll(".figure")) {
    const { data, layout } = JSON.parse(place.firstElementChild.textContent);
    place.replaceChildren();
    layout.font = { family: getComputedStyle(document.body).fontFamily, size: 11, color: "#52606d" };
    for (const name of new Set(["xaxis", "yaxis", ...Object.keys(layout).filter((key) => key.includes("axis"))])) {
      const isY = name.startsWith("y");
      layout[name] = { automargin: true, gridcolor: "#eef0f3", zerolinecolor: "#cbd2d9", showgrid: isY, ticklabelstandoff: isY ? 2 : 6, ...layout[name] };
    }
    if (data.every((trace) => /^\d{4}-\d\d-\d\d$/.test(trace.x?.[0])) && layout.xaxis.type !== "category") {
      Object.assign(layout.xaxis, { tickformat: "%Y-%m-%d", nticks: 7, tickangle: 0 });
    }
    if (!layout.xaxis.tickvals && layout.xaxis.nticks) layout.xaxis.nticks = Math.max(3, Math.floor(place.clientWidth / 130));
    if (isNarrow) {
      // A drag must scroll the page, and 250 candles do not fit.
      layout.dragmode = false;
      const count = data[0].type === "candlestick" ? data[0].x.length : 0;
      if (count > 60) keepFrom(data, new Set(data[0].x.slice(-60)));
    }
    // The mode bar is left out whole, because one of its buttons uploads the chart.
    Plotly.newPlot(place, data, layout, { responsive: true, displayModeBar: false });
    if (place.dataset.link) {
      place.on("plotly_click", (click) => (location.href = place.dataset.link + String(click.points[0].x).slice(0, 10)));
    }
  }
}

function keepFrom(traces, times) {
  for (const trace of traces) {
    const isKept = trace.x.map((time) => times.has(time));
    for (const owner of [trace, trace.marker ?? {}]) {
      for (const [key, values] of Object.entries(owner)) {
        if (Array.isArray(values)) owner[key] = values.filter((_, place) => isKept[place]);
      }
    }
  }
}

function pageInPlace(section) {
  const body = section.querySelector("tbody"), size = Number(section.dataset.rowsAPage);
  const rows = [...body.rows];
  let first = 0;
  const show = () => {
    body.replaceChildren(...rows.slice(first, first + size));
    const range = section.querySelector(".range");
    if (range) range.textContent = `${first + 1}–${Math.min(rows.length, first + size)}`;
  };
  for (const button of section.querySelectorAll("[data-step]")) {
    button.onclick = () => {
      const next = first + Number(button.dataset.step);
      if (next >= 0 && next < rows.length) first = next;
      show();
    };
  }
  for (const heading of section.querySelectorAll("th")) {
    heading.onclick = () => {
      const isNumber = heading.classList.contains("number"), was = heading.ariaSort;
      const sign = (was ? was === "ascending" : isNumber) ? -1 : 1;
      const cell = (row) => row.cells[heading.cellIndex];
      const number = (row) => (cell(row).title ? Number(cell(row).title) : sign * Number.MAX_VALUE);
      rows.sort((a, b) => sign * (isNumber ? number(a) - number(b) : cell(a).textContent.localeCompare(cell(b).textContent)));
      for (const other of section.querySelectorAll("th")) other.ariaSort = null;
      heading.ariaSort = sign < 0 ? "descending" : "ascending";
      first = 0;
      show();
    };
  }
  show();
}

drawFigures();
for (const section of document.querySelectorAll("section.table:has(th button)")) pageInPlace(section);
