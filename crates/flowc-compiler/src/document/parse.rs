//! Drives the YAML parser, and recovers from its most common error.
//!
//! A YAML parser cannot continue after an error. But most errors are a single value that needed quotes. Such a value is
//! reported and overwritten with harmless text of the same length, and the file is parsed again. That finds the
//! remaining errors in the same run, with their spans unchanged.
//!
//! JSON is a subset of YAML 1.2, so the same parser also explains what is wrong with an invalid JSON file.

use std::borrow::Cow;

use granit_parser::{Event, Marker, Parser, ScalarStyle, StructureStyle, Tag};

use super::build::Builder;
use super::{Document, MAX_BYTES, MAX_NESTING, Style, errors, json};
use crate::diagnostic::{Code, Finding};
use crate::span::Span;

/// How many bytes may be parsed again in total, to recover from values that lack quotes.
const REREAD_BUDGET: usize = 8 << 20;

/// Parses a file. Returns `None` if too little of it could be understood to continue, and `findings` then says why.
pub(crate) fn parse<'s>(name: &str, source: &'s str, findings: &mut Vec<Finding>) -> Option<Document<'s>> {
    if source.len() > MAX_BYTES {
        findings.push(errors::too_large(Span::default()));
        return None;
    }
    let is_json = name.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("json"));
    if let Some(fence) = errors::markdown_fence(source) {
        findings.push(fence);
        return None;
    }
    let mut text = Cow::Borrowed(source);
    let mut blanked = Vec::new();
    loop {
        let mut builder = Builder::new(source, &blanked);
        let fed = if is_json && json::is_json(source) {
            json::feed(source, &mut builder).map_err(Stop::Rejected)
        } else {
            feed(&text, is_json, &mut builder)
        };
        let last = match fed {
            Ok(()) => return Some(builder.finish(findings)),
            Err(Stop::Rejected(finding)) => finding,
            Err(Stop::Malformed(kind, offset)) => match errors::unquoted_value(&text, &kind, offset) {
                Some((span, reason)) if !is_json && blanked.last().is_none_or(|&last| last < span.start) => {
                    findings.push(errors::needs_quotes(source, span, reason));
                    blanked.push(span.start);
                    if blanked.len() * source.len() > REREAD_BUDGET {
                        return None;
                    }
                    text.to_mut().replace_range(span.range(), &"x".repeat(span.range().len()));
                    continue;
                }
                _ => errors::explain(source, &kind, offset, is_json),
            },
        };
        findings.extend(builder.abandon());
        findings.push(last);
        return None;
    }
}

enum Stop {
    Malformed(granit_parser::ErrorKind, usize),
    Rejected(Finding),
}

fn feed(text: &str, is_json: bool, builder: &mut Builder) -> Result<(), Stop> {
    let body = text.strip_prefix('\u{feff}').unwrap_or(text);
    let offset = |marker: &Marker| text.len() - body.len() + marker.byte_offset().unwrap_or(0).min(body.len());
    let options = granit_parser::options! {
        emit_comments: false,
        simple_key_max_lookahead: 1 << 20,
        flow_nesting_limit: MAX_NESTING + 1,
        block_nesting_limit: MAX_NESTING + 1,
    };
    let mut document_start = Span::default();
    for event in Parser::new_from_str_with_options(body, options) {
        let (event, event_span) =
            event.map_err(|error| Stop::Malformed(error.kind().clone(), offset(error.marker())))?;
        let start = offset(&event_span.start);
        let span = Span::of(start..offset(&event_span.end).max(start));
        // YAML reads the `!` of `! ${done}` as a tag. Ignoring the tag would silently negate the condition.
        if event.tag().is_some_and(|tag| tag.core_suffix().is_none()) {
            let kind = granit_parser::ErrorKind::InvalidTagTerminator;
            return Err(Stop::Malformed(kind, event_span.tag_start().as_ref().map_or(start, offset)));
        }
        let is_blank = matches!(&event, Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. }
            if value.is_empty() || (value == "~" && &text[span.range()] != "~"));
        if event.is_node() && builder.has_root() {
            // A `---` after the last line starts an empty document, which is harmless.
            if is_blank {
                continue;
            }
            let finding = Finding::new(Code::Syntax, document_start, "a second YAML document starts here");
            return Err(Stop::Rejected(finding.help("a file holds one document; move the rest to a file of its own")));
        }
        match event {
            Event::DocumentStart { .. } => document_start = span,
            Event::Scalar { .. } if is_blank && !builder.is_open() => {}
            Event::Scalar { anchor_id, tag, .. } if is_blank => builder.blank(span, anchor_id, tag_name(&tag)),
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let style = match style {
                    ScalarStyle::Plain { .. } => Style::Plain,
                    ScalarStyle::SingleQuoted { .. } => Style::SingleQuoted,
                    ScalarStyle::DoubleQuoted { .. } => Style::DoubleQuoted,
                    _ => Style::Block,
                };
                if style == Style::Plain
                    && is_json
                    && let Some(finding) = errors::not_json(text, span, builder.expects_key())
                {
                    return Err(Stop::Rejected(finding));
                }
                builder.scalar(&value, style, span, anchor_id, tag_name(&tag));
            }
            Event::SequenceStart { style, anchor_id, .. } => {
                builder.open(false, style == StructureStyle::Flow, span, anchor_id).map_err(Stop::Rejected)?;
            }
            Event::MappingStart { style, anchor_id, .. } => {
                builder.open(true, style == StructureStyle::Flow, span, anchor_id).map_err(Stop::Rejected)?;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => builder.close(span),
            Event::Alias { anchor_id, .. } => builder.alias(anchor_id, span).map_err(Stop::Rejected)?,
            _ => {}
        }
    }
    Ok(())
}

fn tag_name<'t>(tag: &'t Option<Cow<Tag>>) -> Option<&'t str> {
    tag.as_ref()?.core_suffix()
}
