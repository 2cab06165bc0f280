// Shades tiles and links by their load over all slots.

/** @import { LinkLoad } from "./types.js" */
import { byId, counted, element, shape, tileName } from "./dom.js";
import { state } from "./state.js";

export const shadingMenu = /** @type {HTMLSelectElement} */ (byId("shading"));

/**
 * Operations are a share of the slots, and registers of the most that any tile holds.
 * @param {Map<string, HTMLElement>} boxes By position.
 */
export function shadeTiles(boxes) {
  const { load, ii } = state.unit;
  const measure = /** @type {"" | "operations" | "registers"} */ (shadingMenu.value);
  byId("shading-key").hidden = !measure;
  if (!measure) return;
  const full = measure === "operations" ? ii : load.tiles.reduce((most, { registers }) => Math.max(most, registers), 1);
  for (const entry of load.tiles) {
    const [box, amount] = [boxes.get(String(entry.tile)), entry[measure]];
    const figure = element("span", "load", measure === "operations" ? `${amount}/${ii}` : `${amount} reg`);
    figure.title = measure === "operations" ? `${counted(amount, "operation")} in ${counted(ii, "slot")}` : `at most ${counted(amount, "live register")}`;
    box?.style.setProperty("--load", String(Math.min(1, amount / full)));
    box?.querySelector(".tile-name")?.append(figure);
  }
}

/**
 * A band under each link that takes any word.
 * @param {(link: LinkLoad) => string | undefined} pathFor
 */
export function linkShades(pathFor) {
  const { load, ii } = state.unit;
  return (shadingMenu.value ? load.links : []).flatMap((link) => {
    const path = pathFor(link);
    if (!path) return [];
    const title = shape("title", {}, `${tileName(link.from)} to ${tileName(link.to)}: ${counted(link.slots, "word")} in ${counted(ii, "slot")}`);
    const band = shape("path", { class: "link-load", d: path, "data-link": `${link.from} ${link.to}` }, title);
    band.style.setProperty("--load", String(link.slots / ii));
    return [band];
  });
}
