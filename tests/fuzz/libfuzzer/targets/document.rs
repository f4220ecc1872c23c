#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    flowc_fuzz::document(bytes);
});
