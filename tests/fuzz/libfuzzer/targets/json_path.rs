//! The libFuzzer entry point of the `json_path` target.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    flowc_fuzz::json_path(bytes);
});
