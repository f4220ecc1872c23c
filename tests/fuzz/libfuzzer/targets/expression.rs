//! The libFuzzer entry point of the `expression` target.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    flowc_fuzz::expression(bytes);
});
