//! Keeps the secrets of a request out of its answer, since servers echo headers in errors and debugging pages.

use flowc_vm::{Object, Value, View};

/// Each spelling of a secret, and what stands in its place.
#[derive(Default)]
pub(super) struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub fn add(&mut self, name: &str, secret: &str) {
        let in_url = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let in_json = Value::from(secret).to_json().unwrap_or_default().trim_matches('"').to_owned();
        for spelling in [secret.to_owned(), in_url, in_json] {
            if self.0.iter().all(|(known, _)| *known != spelling) {
                self.0.push((spelling, format!("[secret {name}]")));
            }
        }
        // One secret may hold another.
        self.0.sort_by_key(|(spelling, _)| std::cmp::Reverse(spelling.len()));
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.0.iter().any(|(spelling, _)| text.contains(spelling))
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (spelling, stand_in)| text.replace(spelling, stand_in))
    }

    pub fn hide_in(&self, value: &Value) -> Value {
        match value.view() {
            _ if self.0.is_empty() => value.clone(),
            View::Text(text) => self.hide(text).into(),
            View::Array(items) => items.iter().map(|item| self.hide_in(item)).collect(),
            View::Object(object) => {
                object.iter().map(|(key, item)| (self.hide(key), self.hide_in(item))).collect::<Object>().into()
            }
            View::Integer(number) if self.are_in(&number.to_string()) => self.hide(&number.to_string()).into(),
            _ => value.clone(),
        }
    }
}
