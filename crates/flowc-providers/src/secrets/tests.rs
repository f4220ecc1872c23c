use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use flowc_vm::{Answer, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Secrets;

fn secrets(value: &str) -> Secrets {
    Secrets::named(vec![("K".to_owned(), value.to_owned())])
}

/// Escapes the punctuation and the non-ASCII characters of a text as one kind of encoder does.
fn escape(text: &str, encoder: u8) -> String {
    let percent = |letter: char| letter.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
    let spell = |letter: char| match (encoder, letter) {
        _ if letter.is_ascii_alphanumeric() => letter.into(),
        (0, _) => percent(letter),
        (1, ' ') => "+".to_owned(),
        (1, _) => percent(letter).to_lowercase(),
        (2, _) => letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        (3, '/' | '"' | '\\') => format!("\\{letter}"),
        (4, _) => format!("&#{};", u32::from(letter)),
        (5, _) => format!("&#x{:X};", u32::from(letter)),
        (6, '&') => "&amp;".into(),
        (6, '"') => "&quot;".into(),
        _ => letter.into(),
    };
    text.chars().map(spell).collect()
}

const SECRET: &str = r#"k[a-c/+="\\& é😀]{3,12}z"#;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_secret_is_masked_under_two_layers_of_escapes(secret in SECRET, inner in 0..8u8, outer in 0..8u8) {
        let spelled = escape(&escape(&secret, inner), outer);
        let masked = secrets(&secret).mask(&format!("%é &é; %C3%A9\\\\ {spelled}, {secret}."));
        prop_assert_eq!(masked, "%é &é; %C3%A9\\\\ [secret K], [secret K].");
    }

    #[test]
    fn a_secret_is_masked_at_any_place_in_base64(secret in "[ -~]{8,20}", before in "[a-z]{0,5}", after in "[a-z]{0,3}") {
        let plain = format!("{before}{secret}{after}");
        for encoded in [BASE64_STANDARD.encode(&plain), BASE64_URL_SAFE_NO_PAD.encode(&plain)] {
            let masked = secrets(&secret).mask(&encoded);
            let left = masked.replace("[secret K]", "").trim_end_matches('=').len();
            // Only the characters that also encode a neighbour may be left.
            prop_assert!(left <= (8 * before.len()).div_ceil(6) + (8 * after.len()).div_ceil(6) + 1, "{}", masked);
        }
    }

    #[test]
    fn a_stream_is_masked_like_its_whole_text(
        secret in SECRET,
        encoder in 0..8u8,
        sizes in prop::collection::vec(1..9usize, 200),
    ) {
        let text = format!("The key is {}, or {secret}{secret}\n是 {secret}", escape(&secret, encoder));
        let (secrets, mut characters, mut buffer) = (secrets(&secret), text.chars(), String::new());
        let mut pieces: Vec<String> = sizes.into_iter().map(|size| characters.by_ref().take(size).collect()).collect();
        pieces.push(characters.collect());
        let shown: String = pieces.iter().map(|piece| secrets.mask_stream(&mut buffer, piece)).collect();
        prop_assert_eq!(shown + &secrets.mask(&buffer), secrets.mask(&text));
    }

    #[test]
    fn text_without_a_secret_is_unchanged(text in r"[%\\&#;ux0-9A-Fé😀]{0,40}") {
        prop_assert_eq!(secrets("s3cr3t/t0ken").mask(&text), text);
    }
}

#[test]
fn a_stream_is_held_back_only_by_its_last_word() {
    let (secrets, mut buffer) = (secrets("s3cr3t/t0ken"), String::new());
    let shown = ["It is s3c", "r3t/t0ken", " or 你好"].map(|piece| secrets.mask_stream(&mut buffer, piece));
    assert_eq!(shown, ["It is ", "", "[secret K] or 你好"]);
}

#[test]
fn the_credentials_inside_a_value_are_masked_too() {
    let basic = format!("Basic {}", BASE64_STANDARD.encode("ann:hunter22"));
    assert_eq!(secrets(&basic).mask("ann:hunter22 is ann with hunter22"), "[secret K] is ann with [secret K]");
    assert_eq!(secrets("Bearer t0ken-123").mask("no t0ken-123, 74306b656e2d313233"), "no [secret K], [secret K]");
}

/// A search that started afresh at each byte would take minutes here.
#[test]
fn a_long_near_miss_is_left_alone() {
    let text = "a%61".repeat(100_000);
    assert_eq!(secrets(&("a".repeat(20_000) + "b")).mask(&text), text);
}

#[test]
fn an_answer_keeps_its_form() {
    let mask = |secret: &str, json: &str| {
        let answer = Answer::from_value(&Value::from_json(json).unwrap()).unwrap();
        secrets(secret).mask_answer(answer).0.to_value().to_json().unwrap().replace("[secret K]", "#")
    };
    assert_eq!(
        mask("5", r#"{"error":"5","details":{"status":503,"body":{"a":1,"5":[15,0.5,1]}},"retryAfterMs":5}"#),
        r##"{"error":"#","details":{"status":503,"body":{"a":1,"#":["1#","0.#",1]}},"retryAfterMs":5}"##
    );
    assert_eq!(
        mask("s", r#"{"toolCalls":[{"name":"T","args":{"q":"s"}}],"turns":[{"role":"user","content":"s"}]}"#),
        r##"{"toolCalls":[{"name":"T","args":{"q":"#"}}],"turns":[{"role":"user","content":"#"}]}"##
    );
}
