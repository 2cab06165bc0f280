//! Writes a Rust struct for each relation, with a field for each column. Only `build.rs` uses it.

use super::language::{Declaration, RuleSet, Type};
use crate::base::wording::joined;

pub fn translate(rules: &RuleSet) -> String {
    rules.relations.iter().map(row_struct).collect()
}

fn row_struct(relation: &Declaration) -> String {
    let capitalised = |word: &str| word[..1].to_uppercase() + &word[1..];
    let name: String = relation.name.split('_').map(capitalised).collect();
    let (mut fields, mut reads) = (Vec::new(), Vec::new());
    for (index, column) in relation.columns.iter().enumerate() {
        let (ty, read) = match column.ty {
            Type::Text => ("String", format!("database.text(cells[{index}]).into()")),
            Type::Term => ("Tree", format!("database.tree(cells[{index}])")),
            Type::Tile => ("grid::Tile", format!("Column::from_cell(cells[{index}])")),
            Type::Place => ("grid::Place", format!("Column::from_cell(cells[{index}])")),
            Type::Op | Type::Link | Type::Int | Type::Truth => ("i64", format!("cells[{index}]")),
        };
        fields.push(format!("pub r#{}: {ty}", column.name));
        reads.push(format!("r#{}: {read}", column.name));
    }
    format!(
        "pub struct {name} {{ {} }}
impl FromRow for {name} {{
    const RELATION: &str = {:?};
    #[inline]
    fn from_row(cells: &[Cell], database: &Database) -> Self {{ Self {{ {} }} }}
}}\n",
        joined(fields, ", "),
        relation.name,
        joined(reads, ", ")
    )
}
