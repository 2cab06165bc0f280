#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| tilerules::fuzzing::program(text));
