//! The tables of `docs/target-limits.md` are generated from the doc comments of the rules.

use std::collections::BTreeSet;

use super::assert_current;
use crate::corpus::{entries, project, read};
use crate::workspace::Workspace;

/// The statements between two blank lines, and the doc comment above them.
struct Paragraph {
    comment: String,
    code: String,
}

fn paragraphs(rules: &str) -> Vec<Paragraph> {
    let paragraph = |text: &str| {
        let comment = text.lines().filter_map(|line| line.strip_prefix("/// "));
        let code = text.lines().filter(|line| !line.starts_with("//"));
        Paragraph {
            comment: Vec::from_iter(comment).join(" "),
            code: Vec::from_iter(code).join("\n"),
        }
    };
    rules.split("\n\n").map(paragraph).collect()
}

/// The word after each `opening` in `text`.
fn words_after<'a>(text: &'a str, opening: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(opening).skip(1).filter_map(|rest| rest.split(['"', '(']).next())
}

/// The comments of all the paragraphs with a line that starts with `marker`. Each must have one.
fn comments_on(rules: &str, marker: &str) -> String {
    let marked = paragraphs(rules)
        .into_iter()
        .filter(|paragraph| paragraph.code.lines().any(|line| line.starts_with(marker)));
    let comment = |Paragraph { comment, code }| {
        assert_ne!(comment, "", "this needs a doc comment:\n{code}");
        comment
    };
    Vec::from_iter(marked.map(comment)).join(" ")
}

/// The shared limits that `rules` report under `code`.
fn coded_as<'a>(rules: &'a str, code: &'a str) -> impl Iterator<Item = &'a str> {
    let pairs = rules.split("_code(\"").skip(1).filter_map(|rest| rest.split_once("\", \""));
    pairs.filter(move |(_, rest)| rest.starts_with(&format!("{code}\""))).map(|(shared, _)| shared)
}

/// Each limit's code, in order, with the first three cells of its row.
fn limits<'a>(rules: &'a str, shared: &str) -> Vec<(&'a str, String)> {
    let mut codes = Vec::from_iter(BTreeSet::from_iter(words_after(rules, "\nlimit(\"")));
    codes.sort_by_key(|code| code[1..].parse::<u32>().ok());
    let cells = |code| {
        let has = |severity| rules.contains(&format!("limit(\"{code}\", \"{severity}\""));
        let derives = |relation| {
            let is_coded = |rule: &str| {
                coded_as(rules, code).any(|name| rule.contains(&format!("(\"{name}\", code)")))
            };
            let mut shared_rules =
                shared.split(";\n").filter(|it| it.contains(&format!("{relation}(code")));
            rules.contains(&format!("{relation}(\"{code}\"")) || shared_rules.any(is_coded)
        };
        let severity = match (has("error"), derives("risks"), derives("hazard")) {
            (false, ..) => "warning",
            (true, true, _) => "either",
            (true, false, true) => "hazard",
            (true, false, false) => "error",
        };
        let condition = comments_on(rules, &format!("limit(\"{code}\""));
        (code, format!("| {code} | {severity} | {condition} |"))
    };
    codes.into_iter().map(cells).collect()
}

fn target_table(rules: &str, shared: &str) -> String {
    let limits = limits(rules, shared);
    for mended in words_after(rules, "#[mends(\"") {
        assert!(limits.iter().any(|(code, _)| *code == mended), "there is no limit {mended}");
    }
    let row = |(code, cells): &(&str, String)| {
        let mending = |rules, code| comments_on(rules, &format!("#[mends(\"{code}\")]"));
        let inherited = coded_as(rules, code).map(|name| mending(shared, name));
        // The repairs that no rule makes are told of in the limit's own comment.
        let (condition, own) = cells
            .trim_end_matches(" |")
            .split_once(" The repair is ")
            .map_or((cells.clone(), String::new()), |(condition, own)| {
                (format!("{condition} |"), format!("The repair is {own}"))
            });
        let repairs = [own, mending(rules, code)].into_iter().chain(inherited);
        let repair = Vec::from_iter(repairs.filter(|text| !text.is_empty())).join(" ");
        format!("{condition} {} |\n", if repair.is_empty() { "none" } else { &repair })
    };
    let rows = String::from_iter(limits.iter().map(row));
    format!("| Limit | Severity | What must hold | Repair |\n|---|---|---|---|\n{rows}")
}

fn shared_limits_table(rules: &str) -> String {
    let rows = String::from_iter(limits(rules, rules).into_iter().map(|(_, cells)| cells + "\n"));
    format!("| Limit | Severity | What must hold |\n|---|---|---|\n{rows}")
}

/// `page`, with `table` between the marks of that `name`.
fn with_table(page: &str, name: &str, table: &str) -> String {
    let (start, end) = (format!("<!-- generated: {name} -->\n"), "<!-- end -->\n");
    let (before, rest) = page.split_once(&start).unwrap_or_else(|| panic!("no mark {start}"));
    let (_, after) = rest.split_once(end).unwrap();
    format!("{before}{start}\n{table}\n{end}{after}")
}

#[test]
fn the_tables_of_limits_and_repairs_are_current() {
    let printed = |arguments: &str| Workspace::empty().run(arguments).succeeds().stdout;
    let shared = entries(&project().join("rules/backend")).into_iter().map(read);
    let shared = Vec::from_iter(shared).join("\n");
    let mut tables = vec![("shared limits".to_owned(), shared_limits_table(&shared))];
    for target in printed("rules").lines() {
        tables
            .push((target.to_owned(), target_table(&printed(&format!("rules {target}")), &shared)));
    }
    let page = project().join("docs/target-limits.md");

    let text =
        tables.iter().fold(read(&page), |text, (name, table)| with_table(&text, name, table));
    assert_current(page, text);
}
