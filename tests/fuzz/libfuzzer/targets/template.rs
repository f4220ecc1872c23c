//! The libFuzzer entry point of the `template` target.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    flowc_fuzz::template(bytes);
});
