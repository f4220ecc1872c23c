//! An editor's side of the protocol, over the stdio of `flowc lsp`.

use std::collections::BTreeMap;
use std::fs;
use std::io::BufReader;
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Editor {
    pub folder: TempDir,
    server: Child,
    answers: BufReader<ChildStdout>,
    requests: i32,
    pub texts: BTreeMap<String, String>,
    findings: BTreeMap<String, Value>,
    pub warnings: Vec<String>,
    /// Whether it escapes URIs, as the protocol demands.
    escapes: bool,
}

impl Editor {
    pub fn with(files: &[(&str, &str)]) -> Editor {
        Editor::configured(files, |root| json!({"rootUri": root}))
    }

    /// `settings` is given the URI of the folder, whose name has a space and brackets.
    pub fn configured(files: &[(&str, &str)], settings: impl Fn(&str) -> Value) -> Editor {
        Editor::start("my [flows] ", true, files, settings)
    }

    /// An editor that writes paths into URIs as they are, and recognises only that spelling.
    pub fn without_escapes(files: &[(&str, &str)], settings: impl Fn(&str) -> Value) -> Editor {
        Editor::start("café [C#] 100% ", false, files, settings)
    }

    fn start(prefix: &str, escapes: bool, files: &[(&str, &str)], settings: impl Fn(&str) -> Value) -> Editor {
        let folder = TempDir::with_prefix(prefix).unwrap();
        for (name, text) in files {
            fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
            fs::write(folder.path().join(name), text).unwrap();
        }
        let mut command = Command::new(env!("CARGO_BIN_EXE_flowc"));
        let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(server.stdout.take().unwrap());
        let texts = files.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect();
        let mut editor = Editor {
            folder,
            server,
            answers,
            requests: 0,
            texts,
            findings: BTreeMap::new(),
            warnings: Vec::new(),
            escapes,
        };
        let mut params = settings(editor.uri("").trim_end_matches('/'));
        params["capabilities"] = json!({});
        editor.request("initialize", params).unwrap();
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn uri(&self, name: &str) -> String {
        let path = self.folder.path().join(name).display().to_string();
        match self.escapes {
            true => format!("file://{}", path.replace(' ', "%20").replace('[', "%5B").replace(']', "%5D")),
            false => format!("file://{path}"),
        }
    }

    fn name(&self, uri: &Value) -> String {
        uri.as_str().unwrap().strip_prefix(&self.uri("")).unwrap().to_owned()
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.requests += 1;
        Message::from(Request::new(self.requests.into(), method.into(), params))
            .write(self.server.stdin.as_mut().unwrap())
            .unwrap();
        loop {
            if let Some(answer) = self.receive() {
                return answer;
            }
        }
    }

    fn receive(&mut self) -> Option<Result<Value, String>> {
        let message =
            serde_json::to_value(Message::read(&mut self.answers).unwrap().expect("the server is running")).unwrap();
        let params = &message["params"];
        match message["method"].as_str() {
            Some("window/showMessage") => self.warnings.push(params["message"].as_str().unwrap().into()),
            Some(_) => drop(self.findings.insert(self.name(&params["uri"]), params["diagnostics"].clone())),
            None if message["error"].is_null() => return Some(Ok(message["result"].clone())),
            None => return Some(Err(message["error"]["message"].as_str().unwrap().into())),
        }
        None
    }

    /// Opens or changes a file, and gives the place of the `‸` in the text, which is left out.
    pub fn type_in(&mut self, name: &str, marked: &str) -> Value {
        let (uri, text) = (self.uri(name), marked.replace('‸', ""));
        self.notify(
            "textDocument/didOpen",
            json!({"textDocument": {"uri": uri, "languageId": "yaml", "version": 1, "text": ""}}),
        );
        self.notify(
            "textDocument/didChange",
            json!({"textDocument": {"uri": uri, "version": 2}, "contentChanges": [{"text": text}]}),
        );
        self.texts.insert(name.into(), text);
        let before = marked.split('‸').next().unwrap();
        let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
        json!({"textDocument": {"uri": uri}, "position": {"line": before.matches('\n').count(), "character": column}})
    }

    /// Waits until the findings of a file have these codes, and gives them.
    pub fn findings(&mut self, name: &str, codes: &[&str]) -> Value {
        loop {
            let found = self.findings.get(name).and_then(Value::as_array);
            if found
                .is_some_and(|found| found.iter().map(|each| each["code"].as_str().unwrap()).eq(codes.iter().copied()))
            {
                return self.findings[name].clone();
            }
            self.receive();
        }
    }

    pub fn has_findings(&self, name: &str) -> bool {
        self.findings.contains_key(name)
    }

    fn span(&self, name: &str, range: &Value) -> std::ops::Range<usize> {
        let text = &self.texts[name];
        let [start, end] = ["start", "end"].map(|end| {
            let [line, column] = ["line", "character"].map(|part| range[end][part].as_u64().unwrap() as usize);
            let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
            start + String::from_utf16(&text[start..].encode_utf16().take(column).collect::<Vec<_>>()).unwrap().len()
        });
        start..end
    }

    /// `file:line:text` of a location.
    pub fn shown(&self, uri: &Value, range: &Value) -> String {
        let name = self.name(uri);
        format!(
            "{name}:{}:{}",
            range["start"]["line"].as_u64().unwrap() + 1,
            &self.texts[&name][self.span(&name, range)]
        )
    }

    pub fn edited(&self, name: &str, edits: &[Value]) -> String {
        let mut edits: Vec<_> =
            edits.iter().map(|edit| (self.span(name, &edit["range"]), edit["newText"].as_str().unwrap())).collect();
        edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
        let mut text = self.texts[name].clone();
        edits.into_iter().for_each(|(span, new)| text.replace_range(span, new));
        text
    }

    /// The new text of each file that a workspace edit changes.
    pub fn applied(&self, edit: &Value) -> BTreeMap<String, String> {
        let apply = |(uri, edits): (&String, &Value)| {
            let name = self.name(&json!(uri));
            (name.clone(), self.edited(&name, edits.as_array().unwrap()))
        };
        edit["changes"].as_object().unwrap().iter().map(apply).collect()
    }

    pub fn close(mut self) {
        assert_eq!(self.request("shutdown", Value::Null), Ok(Value::Null));
        self.notify("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = (self.server.kill(), self.server.wait());
    }
}
