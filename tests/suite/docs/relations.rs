//! `docs/relations.md` is generated from the declarations.

use serde_json::Value;

use super::assert_current;
use crate::corpus::project;
use crate::workspace::Workspace;

#[test]
fn the_reference_of_relations_is_current() {
    let listed = |flags: &str| {
        let run = Workspace::empty().run(&format!("relations --format json {flags}"));
        run.succeeds().json().as_array().unwrap().clone()
    };
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let row = |relation: &Value| {
        let columns = relation["columns"].as_array().unwrap().iter();
        let columns =
            Vec::from_iter(columns.map(|it| text(&it["name"]) + ": " + &text(&it["type"])));
        let [name, meaning] = ["name", "meaning"].map(|key| text(&relation[key]));
        format!("| `{name}({})` | {meaning} |\n", columns.join(", "))
    };
    let mut relations = listed("--target vectorcgra");
    for relation in &relations {
        assert_ne!(relation["meaning"], "", "{} needs a doc comment", relation["name"]);
    }
    relations.retain(|relation| relation["public"] == true);
    let folder = |relation: &Value| text(&relation["file"]).rsplit_once('/').unwrap().0.to_owned();
    let section = |relations: &[Value]| {
        let (folder, rows) = (folder(&relations[0]), String::from_iter(relations.iter().map(row)));
        format!("\n## [{folder}](../{folder})\n\n| Relation | One row says |\n|---|---|\n{rows}")
    };
    let sections = relations.chunk_by(|one, other| folder(one) == folder(other)).map(section);
    let page = format!(
        "# Relations\n\n\
     These are the public relations, which keep their names and columns in every release. The types are those of\n\
     the [language](language.md). The page is generated from the doc comments in `rules/`.\n\n\
     `tilerules relations WORD` searches these, your own and the internal ones, and gives the file of each.\n\
     Rules and queries can use an internal relation too, but a release may change it.\n{}",
        String::from_iter(sections)
    );
    assert_current(project().join("docs/relations.md"), page);
}
