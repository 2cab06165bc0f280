//! `docs/relations.md` is generated from the declarations.

use serde_json::Value;

use super::assert_current;
use crate::corpus::project;
use crate::workspace::Workspace;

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
