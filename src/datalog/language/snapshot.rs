//! A checked rule set as bytes. The build writes them, to spare each run the parsing.

use std::sync::{Arc, LazyLock};

use super::RuleSet;
use crate::base::source::Source;

/// The rules, the names of their files, and the file of each declaration and clause.
type Snapshot<'a, Rules> = (Rules, Vec<&'a str>, Vec<usize>);

/// Stands in until [`RuleSet::from_snapshot`] has found the real one.
pub(super) fn no_source() -> Arc<Source> {
    static EMPTY: LazyLock<Arc<Source>> = LazyLock::new(|| Source::new("", ""));
    Arc::clone(&EMPTY)
}

impl RuleSet {
    /// Leaves out the warnings, and the texts of the files.
    #[cfg_attr(not(test), allow(dead_code, reason = "the build script calls it"))]
    pub fn snapshot(&self) -> Vec<u8> {
        let declared = self.relations.iter().map(|relation| &relation.source);
        let sources = declared.chain(self.clauses.iter().map(|clause| &clause.body.source));
        let mut names = Vec::new();
        let number = |source: &'_ Arc<Source>| {
            names.iter().position(|name| *name == source.name).unwrap_or_else(|| {
                names.push(source.name.clone());
                names.len() - 1
            })
        };
        let files = sources.map(number).collect();
        let snapshot: Snapshot<_> = (self, names.iter().map(String::as_str).collect(), files);
        postcard::to_stdvec(&snapshot).expect("postcard knows every part of a rule")
    }

    /// `text_of` gives a file's text from its name.
    pub fn from_snapshot(bytes: &'static [u8], text_of: impl Fn(&str) -> &'static str) -> Self {
        let (mut rules, names, files): Snapshot<Self> =
            postcard::from_bytes(bytes).expect("this build wrote the snapshot");
        let sources =
            Vec::from_iter(names.into_iter().map(|name| Source::embedded(name, text_of(name))));
        let declared = rules.relations.iter_mut().map(|relation| &mut relation.source);
        let homes = declared.chain(rules.clauses.iter_mut().map(|clause| &mut clause.body.source));
        homes.zip(files).for_each(|(home, file)| *home = Arc::clone(&sources[file]));
        rules
    }
}
