//! What other flow languages call the fields and choices of this one. Such words are too unlike ours for edit distance.

/// Our word, and the others for it.
const SYNONYMS: &[(&str, &[&str])] = &[
    ("flow", &["name"]),
    ("nodes", &["steps", "states"]),
    ("next", &["default", "goto", "then", "else"]),
    ("onError", &["catch"]),
    ("label", &["name"]),
    ("return", &["result", "value", "output"]),
    ("pairs", &["set", "values"]),
    ("expression", &["condition", "if", "when", "test"]),
    ("onTrue", &["then", "true"]),
    ("onFalse", &["else", "false"]),
    ("when", &["condition", "if", "expression"]),
    ("readFrom", &["items", "in", "over", "collection"]),
    ("setTo", &["as", "item", "each"]),
    ("flowName", &["flow"]),
    ("contextCollection", &["items", "collection", "readFrom"]),
    ("args", &["arguments", "params", "input"]),
    ("prompts", &["messages"]),
    ("text", &["message"]),
    ("message", &["text"]),
    ("retry", &["retries"]),
    ("dataType", &["type"]),
    ("agent", &["llm", "model"]),
    ("condition", &["if"]),
    ("assignment", &["set", "assign"]),
    ("runFlow", &["call", "subflow"]),
    ("end", &["return", "stop"]),
    ("user", &["human"]),
    ("number", &["int", "integer", "float"]),
    ("string", &["str", "text"]),
    ("boolean", &["bool"]),
    ("array", &["list"]),
    ("object", &["dict", "map"]),
    ("TimeoutError", &["Timeout"]),
];

/// The first of `candidates` for which `word` is another name.
pub(super) fn synonym<'a>(word: &str, mut candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    candidates.find(|candidate| SYNONYMS.iter().any(|(ours, others)| ours == candidate && others.contains(&word)))
}
