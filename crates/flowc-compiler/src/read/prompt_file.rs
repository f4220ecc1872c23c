//! Reads the template file that a prompt names in `file`.
//!
//! A span does not say which file it is in, because nearly all of a node's spans are in its flow file. Each prompt file
//! therefore gets a range of offsets of its own, above those that a flow file can have. The checks and the code
//! generator treat these spans like any others, and `Project::source_of` converts one back to a place in a file.

use flowc_vm::bytecode::PromptFile;
use foldhash::HashMap;

use super::Reader;
use super::field::Syntax;
use super::record::Record;
use super::size::parts_of_text;
use crate::Sources;
use crate::diagnostic::{Code, Finding, Report};
use crate::document::{MAX_BYTES, Scalar};
use crate::scripts::{outside, resolve_relative};
use crate::sources::PromptSource;
use crate::span::Name;
use crate::syntax::{Field, FieldKind};

/// The prompt files that have been read, in order of their offsets.
#[derive(Default)]
pub(super) struct PromptFiles {
    pub files: Vec<PromptFile>,
    starts: HashMap<String, u32>,
}

impl PromptFiles {
    /// Returns the offset of a file's first byte. The limit on a project's size keeps the offsets within 32 bits.
    fn start_of(&mut self, name: &str, text: &str) -> u32 {
        *self.starts.entry(name.to_owned()).or_insert_with(|| {
            let start = 1 + self.files.last().map_or(MAX_BYTES as u32, |last| last.start + last.text.len() as u32);
            self.files.push(PromptFile { name: name.to_owned(), text: text.to_owned(), start });
            start
        })
    }
}

impl<'d> Reader<'_, 'd> {
    /// Reads the text of a prompt, which is in its `content` or in its `file`.
    pub(super) fn prompt_content(&mut self, record: &Record<'d>) -> Field {
        if let Some(content) = record.get("content") {
            self.check_content_parts(content.item);
        }
        let Some(file) = record.get("file") else { return self.required_field(record, "content", Syntax::Template) };
        if record.get("content").is_some() {
            let message = "a prompt takes `content` or `file`, not both";
            let finding = Finding::new(Code::InvalidValue, record.key_span("file"), message);
            self.report(finding.label(record.key_span("content"), "the text is already given here"));
        }
        let template = self.name(file).and_then(|path| self.prompt_file(&path));
        template.unwrap_or(Field { span: file.item.span(), kind: FieldKind::Invalid })
    }

    fn prompt_file(&mut self, path: &Name) -> Option<Field> {
        let Some(name) = resolve_relative(self.file_name, &path.text) else {
            self.report(outside(&path.text, path.span));
            return None;
        };
        self.prompt_paths.push(Name { text: name.as_str().into(), span: path.span });
        let invalid = |message| Finding::new(Code::InvalidValue, path.span, message);
        let source = match self.sources.prompt(&name) {
            Some(PromptSource::Text(source)) => source,
            Some(PromptSource::Unreadable(cause)) => {
                self.report(invalid(format!("the prompt file `{name}` cannot be read: {cause}")));
                return None;
            }
            None => {
                let help = match &path.text {
                    text if text.contains("${") || text.contains("{{") => {
                        "a path is literal: nothing in it is filled in"
                    }
                    text if text.contains('\\') => "write `/` between folders",
                    _ => "the path starts at the folder of this flow file",
                };
                self.report(invalid(format!("there is no prompt file `{name}` in the project")).help(help));
                return None;
            }
        };
        if !self.size.exceeds_limit() {
            self.findings.extend(self.size.add(parts_of_text(source), path.span));
        }
        if self.size.exceeds_limit() {
            return None;
        }
        // The prompt must not depend on how an editor saved the file.
        let unmarked = source.trim_start_matches('\u{feff}');
        if unmarked.trim().is_empty() {
            self.report(
                invalid(format!("the prompt file `{name}` is empty"))
                    .help("write the prompt in it, or remove this prompt"),
            );
        }
        let start = self.prompt_files.start_of(&name, source) + (source.len() - unmarked.len()) as u32;
        let written = unmarked.trim_end_matches(['\r', '\n']);
        let normalised = written.contains('\r').then(|| written.replace("\r\n", "\n").replace('\r', "\n"));
        Some(
            self.text_field(
                &Scalar::of_file(normalised.as_deref().unwrap_or(written), written, start),
                Syntax::Template,
            ),
        )
    }
}

impl Sources {
    /// Parses the flow files, and returns the name of each prompt file that they use, whether or not it has been added.
    /// A name may be returned more than once.
    pub fn prompt_uses(&self) -> impl Iterator<Item = String> {
        // Most files use no prompt file, and this test avoids parsing them twice.
        let candidates = self.files().filter(|(_, text)| text.contains("file") && text.contains("role"));
        candidates.flat_map(|(name, text)| {
            let project = super::read(Sources::new().add_flow(name, text), &mut Report::default());
            project.files.into_iter().flat_map(|file| file.prompt_paths).map(|path| path.text.into())
        })
    }
}
