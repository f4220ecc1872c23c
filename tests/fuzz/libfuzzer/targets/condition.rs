//! The libFuzzer entry point of the `condition` target.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    flowc_fuzz::condition(bytes);
});
