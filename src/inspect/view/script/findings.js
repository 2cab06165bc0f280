// The list of findings. An entry never changes size: its full text goes to the detail panel.

/** @import { Finding } from "./types.js" */
import { severity } from "./chips.js";
import { byId, element, fill } from "./dom.js";
import { ofFinding } from "./selection.js";
import { onChange, select, state } from "./state.js";

const findingsPanel = byId("findings");

/** @param {Finding} finding */
export const findingTitle = ({ limit, message }) => (limit ? `${limit}: ${message}` : message);

/** @param {Finding} finding */
function findingButton(finding) {
  const button = element("button", `finding ${severity([finding])}`, findingTitle(finding));
  button.addEventListener("click", () => {
    select(ofFinding(state.unit, finding), button);
    button.classList.add("current");
  });
  return button;
}

export function startFindings() {
  onChange(({ of }) => {
    if (of === "selection") findingsPanel.querySelector(".current")?.classList.remove("current");
    if (of !== "unit") return;
    const errorsFirst = state.unit.findings.toSorted((first, second) => Number(second.isError) - Number(first.isError));
    findingsPanel.hidden = !errorsFirst.length;
    fill(findingsPanel, element("h2", "", "Findings"), errorsFirst.map(findingButton));
  });
}
