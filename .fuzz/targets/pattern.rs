#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| crdgate::fuzz::pattern(input));
