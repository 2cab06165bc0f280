//! Damages a text. Most changes keep its syntax, so that they reach the stages behind the reader.

use std::ops::Range;

use fastrand::Rng;

use super::HEADER;

const MARKS: &str = "{ } ( ) [ ] < > \" , - % é \n _ ! ; : ?";
const NUMBERS: &str = "0 1 -1 2 3 7 8 31 32 33 63 64 65 255 256 65535 1000000 2147483647 \
    -2147483648 4294967296 1000000000000 4611686018427387904 9223372036854775807 \
    -9223372036854775808 18446744073709551615 0.5 -0.0 1e308 .nan null [] {zeros:\t0}";
const TYPES: &str = "i1 i8 i16 i32 i64 i128 index f16 bf16 f32 f64 !llvm.ptr !llvm.struct<()> \
    !llvm.array<0\tx\ti32> !llvm.array<4294967295\tx\ti64> !llvm.struct<(i8,f64)> memref<?x0xi32>";

/// Makes the changes that `seed` stands for. Of a folder's files, each is as likely to be hit.
pub fn damage(text: &str, seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let mut files: Vec<String> = text.split(HEADER).map(String::from).collect();
    let is_folder = files.len() > 1;
    let chosen = rng.usize(usize::from(is_folder)..files.len());
    let file = &mut files[chosen];
    let name_length = file.find('\n').filter(|_| is_folder).map_or(0, |end| end + 1);
    let mut contents = file.split_off(name_length);
    (0..=rng.usize(..5) / 2).for_each(|_| change(&mut contents, rng));
    *file += &contents;
    files.join(HEADER)
}

fn change(text: &mut String, rng: &mut Rng) {
    let one_of = |list: &str, rng: &mut Rng| {
        rng.choice(Vec::from_iter(list.split(' '))).unwrap_or_default().replace('\t', " ")
    };
    let words = runs(text, |letter| letter.is_alphanumeric() || "_%$!.".contains(letter));
    let word = |rng: &mut Rng, is_wanted: &dyn Fn(&str) -> bool| {
        let wanted = words.iter().filter(|&word| is_wanted(&text[word.clone()]));
        rng.choice(Vec::from_iter(wanted)).cloned().unwrap_or_default()
    };
    let is_number = |word: &str| word.parse::<f64>().is_ok();
    let start = text.floor_char_boundary(rng.usize(..=text.len()));
    let stretch = start..text.floor_char_boundary(start + rng.usize(..40));
    let line = rng.choice(runs(text, |letter| letter != '\n')).unwrap_or_default();
    let (range, replacement) = match rng.usize(..12) {
        0 => (stretch, String::new()),
        1 => (start..start, text[stretch].into()),
        2 => (start..start, one_of(MARKS, rng)),
        3 => (line, String::new()),
        4 => (line.start..line.start, format!("{}\n", &text[line])),
        5 | 6 => (word(rng, &is_number), one_of(NUMBERS, rng)),
        7 => (word(rng, &is_number), rng.u8(..10).to_string()),
        8 => (word(rng, &|word| TYPES.split(' ').any(|known| known == word)), one_of(TYPES, rng)),
        _ => {
            let old = word(rng, &|_| true);
            let wanted = kind(&text[old.clone()]);
            (old, text[word(rng, &|word| kind(word) == wanted)].into())
        }
    };
    text.replace_range(range, &replacement);
}

/// Words of one kind can often stand for each other.
fn kind(word: &str) -> (Option<char>, bool) {
    let first = word.chars().next().map(|letter| match letter {
        'a'..='z' => 'a',
        'A'..='Z' => 'A',
        '0'..='9' => '0',
        mark => mark,
    });
    (first, word.contains('.'))
}

fn runs(text: &str, belongs: impl Fn(char) -> bool) -> Vec<Range<usize>> {
    let range = |run: &str| {
        let start = run.as_ptr().addr() - text.as_ptr().addr();
        start..start + run.len()
    };
    text.split(|letter| !belongs(letter)).filter(|run| !run.is_empty()).map(range).collect()
}
