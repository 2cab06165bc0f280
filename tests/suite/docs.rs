//! The manual says what the product does. `TRYCMD=overwrite` brings it up to date.

use std::path::PathBuf;

use pretty_assertions::assert_eq;
use serde_json::Value;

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
fn the_rules_that_the_pages_quote_are_real() {
    let real = ["rules", "examples"].map(|folder| files(&project().join(folder)));
    let real: String = real.into_iter().flat_map(|files| files.into_values()).collect();
    for page in pages() {
        for quoted in read(page).split("```").filter_map(|piece| piece.strip_prefix("datalog\n")) {
            assert!(real.contains(quoted), "no rule file has:\n{quoted}");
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

#[test]
fn the_reference_of_relations_is_current() {
    let relations = Workspace::empty().run("relations --format json").succeeds().json();
    let row = |relation: &Value| {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let columns = relation["columns"].as_array().unwrap().iter();
        let columns: Vec<_> =
            columns.map(|it| text(&it["name"]) + ": " + &text(&it["type"])).collect();
        let [name, meaning, file] = ["name", "meaning", "file"].map(|key| text(&relation[key]));
        assert_ne!(meaning, "", "`{name}` needs a doc comment");
        format!("| `{name}({})` | {meaning} | [{file}](../{file}) |\n", columns.join(", "))
    };
    let table = |is_public: bool| {
        let listed = relations.as_array().unwrap().iter().filter(|it| it["public"] == is_public);
        format!(
            "| Relation | One row says | In |\n|---|---|---|\n{}",
            String::from_iter(listed.map(row))
        )
    };
    let page = format!(
        "# Relations\n\n\
         This page is generated from the doc comments in `rules/`. `tilerules relations` prints the\n\
         same, with your own relations too. The types are those of the [language](language.md).\n\n\
         ## Public\n\nThese keep their names and columns in every release.\n\n{}\n\
         ## Internal\n\nRules and queries can use these too, but a release may change them.\n\n{}",
        table(true),
        table(false)
    );
    assert_current(project().join("docs/relations.md"), page);
}
