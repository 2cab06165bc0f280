//! The manual says what the product does. `TRYCMD=overwrite` brings it up to date.

mod relations;
mod targets;

use std::path::PathBuf;

use pretty_assertions::assert_eq;

use crate::corpus::{entries, project, read};
use crate::workspace::{Workspace, assert_contains, files};

fn pages() -> Vec<PathBuf> {
    let mut pages = entries(&project().join("docs"));
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.push(project().join("README.md"));
    pages
}

fn assert_current(page: PathBuf, text: String) {
    if std::env::var("TRYCMD").is_ok_and(|mode| mode == "overwrite") {
        std::fs::write(&page, &text).unwrap();
    }
    assert_eq!(read(page), text);
}

fn with_console_blocks(page: &str, change: fn(&str) -> String) -> String {
    let pieces = page.split("```");
    let pieces = pieces.map(|it| if it.starts_with("console") { change(it) } else { it.into() });
    pieces.collect::<Vec<_>>().join("```")
}

#[test]
fn the_commands_print_what_the_pages_show() {
    for page in pages().into_iter().filter(|page| read(page).contains("```console")) {
        // trycmd wants a blank line after the last output, and runs `x.md` in the folder `x.in`.
        let padded = with_console_blocks(&read(&page), |block| format!("{block}\n"));
        let workspace = Workspace::empty().with("page.md", padded);
        for (path, text) in files(&project().join("examples")) {
            workspace.write(&format!("page.in/examples/{}", path.display()), text);
        }
        trycmd::TestCases::new().case(workspace.path("page.md")).run();
        let unpad = |block: &str| block.strip_suffix('\n').unwrap().into();
        assert_current(page, with_console_blocks(&workspace.read("page.md"), unpad));
    }
}

#[test]
fn the_rules_and_loops_that_the_pages_quote_are_real() {
    let real = ["rules", "examples"].map(|folder| files(&project().join(folder)));
    let real: String = real.into_iter().flat_map(|files| files.into_values()).collect();
    for page in pages() {
        let text = read(page);
        let blocks = text.split("```");
        for quoted in blocks.filter_map(|block| {
            ["datalog\n", "c\n", "sketch\n"].iter().find_map(|kind| block.strip_prefix(kind))
        }) {
            assert!(real.contains(quoted), "no rule file or example has:\n{quoted}");
        }
    }
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = read(project().join("README.md"));
    for page in entries(&project().join("docs")) {
        assert_contains(&readme, &format!("](docs/{})", page.file_name().unwrap().display()));
    }
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.chars().filter(|&letter| letter.is_alphanumeric() || "-_".contains(letter)).collect()
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        for rest in read(&page).split("](").skip(1) {
            let link = rest.split_once(')').unwrap().0;
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = || anchors(&read(&target)).iter().any(|known| known == anchor);
            let is_found = target.exists() && (anchor.is_empty() || has_anchor());
            assert!(is_found, "{} has a broken link to {link}", page.display());
        }
    }
}
