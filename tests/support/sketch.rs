//! Writes a small mapped kernel on a 4x4 mesh from one short line an operation.
//!
//! ```text
//! %a = constant at 0,0 0 {value = 7}    on tile (0,0) at cycle 0
//! %m = data_mov %a via $0 EAST          a step a cycle, from the producer's
//! %b = not %m at 1,0 2..3               for cycles 2 and 3
//! ```
//!
//! The operation on the sketch's line n has `dfg_id` n, and is on line n + 1 of the MLIR.

use std::collections::HashMap;

type Tile = (i64, i64);

const SIDE: i64 = 4;
const PORTS: [(&str, Tile); 4] =
    [("WEST", (-1, 0)), ("EAST", (1, 0)), ("SOUTH", (0, -1)), ("NORTH", (0, 1))];

pub fn mlir(ii: i64, sketch: &str) -> String {
    let mut produced = HashMap::new();
    let lines = sketch.trim().lines().zip(1..);
    let body: String = lines.map(|(line, id)| operation(line, id, &mut produced)).collect();
    format!(
        "func.func @sketch(%arg0: i32) attributes {{mapping_info = \
         {{compiled_ii = {ii} : i32, x_tiles = {SIDE} : i32, y_tiles = {SIDE} : i32}}}} {{\n{body}}}\n"
    )
}

/// `produced` holds where and when each result so far is written.
fn operation<'a>(line: &'a str, id: usize, produced: &mut HashMap<&'a str, (Tile, i64)>) -> String {
    let (line, attributes) = line.trim().split_once(" {").unwrap_or((line.trim(), ""));
    let (result, rest) = line.split_once(" = ").unwrap_or(("", line));
    let words: Vec<_> = rest.split_whitespace().collect();
    let uses: Vec<_> = words[1..].iter().copied().take_while(|it| it.starts_with('%')).collect();
    let base = |name: &'a str| name.split([':', '#']).next().unwrap();
    let steps = match &words[1 + uses.len()..] {
        ["at", tile, cycles] => {
            let (x, y) = pair(tile, ",");
            let (first, last) = pair(cycles, "..");
            produced.insert(base(result), ((x, y), last));
            (first..=last).map(|time| step(&format!("\"tile\", x = {x}, y = {y}"), time)).collect()
        }
        ["via", steps @ ..] => {
            route(produced.get(base(uses[0])).copied().unwrap_or_default(), steps)
        }
        _ => Vec::new(),
    };
    let mut all = vec![format!("dfg_id = {id}")];
    all.extend((!steps.is_empty()).then(|| format!("mapping_locs = [{}]", steps.join(", "))));
    all.extend(attributes.strip_suffix('}').map(String::from));
    let head = if result.is_empty() { String::new() } else { format!("{result} = ") };
    format!(
        "  {head}\"neura.{}\"({}) {{{}}} : () -> ()\n",
        words[0],
        uses.join(", "),
        all.join(", ")
    )
}

/// A single number stands for both.
fn pair(text: &str, separator: &str) -> (i64, i64) {
    let (first, second) = text.split_once(separator).unwrap_or((text, text));
    (first.parse().unwrap(), second.parse().unwrap())
}

fn step(resource: &str, time: i64) -> String {
    format!("{{resource = {resource}, time_step = {time}}}")
}

/// A word that is neither a port nor a register names a resource of its own.
fn route((mut tile, start): (Tile, i64), steps: &[&str]) -> Vec<String> {
    let mut resource = |word: &str| match (word.strip_prefix('$'), link(tile, word)) {
        (Some(number), _) => format!("\"register\", per_tile_register_id = {number}"),
        (None, Some((id, to))) => {
            tile = to;
            format!("\"link\", id = {id}")
        }
        (None, None) => format!("\"{word}\""),
    };
    steps.iter().zip(start..).map(|(word, time)| step(&resource(word), time)).collect()
}

/// The id of the link that leaves `from` by `port`, and the tile at its end.
fn link(from: Tile, port: &str) -> Option<(usize, Tile)> {
    let tiles = (0..SIDE).flat_map(|y| (0..SIDE).map(move |x| (x, y)));
    let links =
        tiles.flat_map(|(x, y)| PORTS.map(|(name, (dx, dy))| ((x, y), name, (x + dx, y + dy))));
    let links = links.filter(|(_, _, (x, y))| (0..SIDE).contains(x) && (0..SIDE).contains(y));
    links.enumerate().find(|(_, it)| (it.0, it.1) == (from, port)).map(|(id, it)| (id, it.2))
}
