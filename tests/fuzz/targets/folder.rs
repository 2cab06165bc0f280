#![no_main]

#[allow(dead_code, unused_imports, reason = "the other targets use the rest")]
#[path = "../harness/mod.rs"]
mod harness;

libfuzzer_sys::fuzz_target!(|text: &str| {
    harness::folder(text);
});

// Changes at random bytes would nearly all fall into the kernel, and break its syntax.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let damaged = harness::damage(&String::from_utf8_lossy(&data[..size]), seed.into());
    let size = damaged.len().min(most);
    data[..size].copy_from_slice(&damaged.as_bytes()[..size]);
    size
});
