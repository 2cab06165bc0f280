//! Finds where the MLIR starts, behind the log that the mapper prints when its output is piped.

use memchr::memmem;

use crate::model::literal::is_symbol_char;

/// What precedes the first module or alias is log, unless it holds a unit.
pub fn start_of_mlir(text: &str) -> usize {
    let mut lines = text.lines().map(str::trim_start);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with("//")).unwrap_or_default();
    if opens_module(first) || opens(first, &["func.func"]) {
        return 0;
    }
    let module = line_starts(text).find(|&start| opens_module(&text[start..]));
    let before = &text[..module.unwrap_or(text.len())];
    if !holds_unit(before) {
        return module.unwrap_or(0);
    }
    let is_operation = |line: &str| {
        let name = line.trim_start_matches('"').split(|c| !is_symbol_char(c)).next();
        name.is_some_and(|name| name.starts_with(char::is_lowercase) && name.contains('.'))
    };
    if is_operation(first) {
        return 0;
    }
    let opens_unit = |&start: &usize| {
        let line = text[start..].trim_start_matches([' ', '\t']);
        opens_module(line) || opens(line, &["func.func", "llvm.func"])
    };
    // If a unit's start is unclear, keep the text: a syntax error is better than a skipped unit.
    line_starts(before).find(opens_unit).filter(|&start| !holds_unit(&text[..start])).unwrap_or(0)
}

fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).map(|at| at + 1)
}

fn holds_unit(text: &str) -> bool {
    const KEY: &str = "mapping_info";
    let key = memmem::Finder::new(KEY);
    // The log's own lines start with the name of a pass in brackets.
    let lines = text.split(['\n', '\r']).map(str::trim_start);
    lines.filter(|line| !line.starts_with("//") && !line.starts_with('[')).any(|line| {
        key.find_iter(line.as_bytes()).any(|at| {
            let rest = line[at + KEY.len()..].trim_start_matches('"').trim_start();
            rest.is_empty() || rest.starts_with('=')
        })
    })
}

fn opens(line: &str, operations: &[&str]) -> bool {
    let mut rests =
        operations.iter().filter_map(|name| line.trim_start_matches('"').strip_prefix(name));
    rests.any(|rest| !rest.starts_with(char::is_alphanumeric))
}

fn opens_module(line: &str) -> bool {
    let is_alias = line.strip_prefix(['#', '!']).is_some_and(|rest| {
        let after_name = rest.trim_start_matches(is_symbol_char);
        after_name.len() < rest.len() && after_name.trim_start().starts_with('=')
    });
    is_alias || opens(line, &["module", "builtin.module"])
}
