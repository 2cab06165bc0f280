// The values that an instruction read and wrote on the bound data.

/** @import { Firings } from "./types.js" */
import { counted, element } from "./dom.js";

/** @param {string | null} value @param {string} column */
function valueCell(value, column) {
  const cell = element("td", value === null ? "absent" : "", value ?? "absent");
  cell.dataset.column = column;
  return cell;
}

/** A table that is wider than its pane becomes a list, so that no number is cut off. */
export function fitFirings() {
  const pane = document.querySelector(".firings");
  pane?.classList.remove("listed");
  pane?.classList.toggle("listed", pane.scrollWidth > pane.clientWidth);
}

/** @param {Firings} firings */
export function aboutFirings({ columns, rows, isCut }) {
  const headings = ["iteration", "cycle", ...columns].map((name) => element("th", "", name));
  const lines = rows.map(([cycle, values], iteration) => element("tr", "",
    element("th", "", `${iteration}`), element("td", "cycle", `${cycle}`), values.map((value, index) => valueCell(value, columns[index]))));
  const table = element("table", "", element("thead", "", element("tr", "", headings)), element("tbody", "", lines));
  const pane = element("div", "firings", table);
  // So that the keyboard can scroll it.
  pane.tabIndex = 0;
  return [
    element("h3", "", "Values"),
    rows.length > 0 ? pane : element("p", "hint", "It does not fire on this data."),
    isCut ? element("p", "hint", `These are the first ${counted(rows.length, "iteration")}. tilerules run --trace lists all.`) : "",
  ];
}
