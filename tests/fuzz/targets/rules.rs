#![no_main]

#[allow(dead_code, unused_imports, reason = "the other targets use the rest")]
#[path = "../harness/mod.rs"]
mod harness;

libfuzzer_sys::fuzz_target!(|text: &str| {
    harness::rules(text);
});
