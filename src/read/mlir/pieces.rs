//! Cuts the text of an operation or a type at its outermost level.

/// Words, strings, punctuation, and bracketed groups taken whole. Comments are skipped.
pub fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let start = rest.trim_start();
        let (mut depth, mut end) = (0_usize, 0);
        while end < start.len() {
            let token = &start[end..end + token_length(&start[end..])];
            end += token.len();
            match token {
                "(" | "[" | "{" | "<" => depth += 1,
                ")" | "]" | "}" | ">" => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth == 0 {
                break;
            }
            end += start[end..].bytes().take_while(|&byte| !may_affect_depth(byte)).count();
        }
        rest = &start[end..];
        (end > 0).then(|| &start[..end])
    })
    .filter(|piece| !piece.starts_with("//"))
}

/// It starts a bracket, or a string, a comment or an arrow, which may hide one.
fn may_affect_depth(byte: u8) -> bool {
    matches!(byte, b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'"' | b'/' | b'-')
}

fn token_length(text: &str) -> usize {
    let is_word = |c: char| c.is_alphanumeric() || "_.$!#%@^?".contains(c);
    let end_where = |found: Option<usize>| found.unwrap_or(text.len());
    if text.starts_with("//") {
        end_where(text.find(['\n', '\r']))
    } else if text.starts_with("->") {
        2
    } else if let Some(inside) = text.strip_prefix('"') {
        let mut is_escaped = false;
        let closes = |c: char| {
            let closes = c == '"' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            closes
        };
        end_where(inside.find(closes).map(|at| at + 2))
    } else {
        let first = text.chars().next().map_or(0, char::len_utf8);
        if !text.starts_with(|c| is_word(c) || c == '-') {
            return first;
        }
        end_where(text[first..].find(|c| !is_word(c)).map(|at| at + first))
    }
}

/// What a group holds, if it opens with `bracket`.
pub fn inside(piece: &str, bracket: char) -> Option<&str> {
    piece.strip_prefix(bracket)?.strip_suffix([')', ']', '}', '>'])
}

/// The pieces of each item of a list with commas.
pub fn items(list: &str) -> Vec<Vec<&str>> {
    let pieces: Vec<&str> = pieces(list).collect();
    pieces.split(|&piece| piece == ",").filter(|item| !item.is_empty()).map(Vec::from).collect()
}

/// The pieces of an attribute's value, in any dictionary among an operation's pieces.
pub fn attribute<'a>(operation: &[&'a str], name: &str) -> Option<Vec<&'a str>> {
    let dictionaries = operation
        .iter()
        .filter_map(|&piece| inside(inside(piece, '<').unwrap_or(piece).trim(), '{'));
    dictionaries.flat_map(items).find_map(|entry| match entry.as_slice() {
        [key, "=", value @ ..] if key.trim_matches('"') == name => Some(value.to_vec()),
        _ => None,
    })
}

/// The integers of `[16, 1]`, `[16 : i64, 1 : i64]` or `array<i64: 16, 1>`.
pub fn integers(value: &[&str]) -> Option<Vec<i64>> {
    let list = match *value {
        [list] => inside(list, '[')?,
        ["array", list] => inside(list, '<')?.split_once(':').map_or("", |(_, list)| list),
        _ => return None,
    };
    items(list).iter().map(|item| item[0].parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use pretty_assertions::assert_eq;

    use super::*;

    #[test]
    fn a_string_a_comment_or_an_arrow_closes_no_group() {
        let group = "<é (a)->b, \"\\\">\" // >\n -1 / 2>";
        assert_eq!(
            Vec::from_iter(pieces(&format!("x {group} y [open é"))),
            ["x", group, "y", "[open é"]
        );
    }
}
